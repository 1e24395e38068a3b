"""Workflow builders."""
