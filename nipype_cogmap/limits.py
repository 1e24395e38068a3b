"""How large an input may be. Each limit lies well above real use; docs/inputs.md lists them."""

MB = 2**20

# A table of 38,000 maps with long paths is about 10 MB and 400,000 cells.
MAX_TABLE_BYTES = 100 * MB  # for a workbook, once it is unzipped
MAX_TABLE_ROWS = 500_000
MAX_TABLE_CELLS = 10_000_000

# Each term in use gets a dozen images. The Cognitive Atlas has under 1,000 concepts.
MAX_TERMS = 10_000
# A term must leave room in a file name, which holds 255 bytes.
MAX_TERM_BYTES = 150

# The MNI template at 0.5 mm has 70 million voxels, and at 1 mm 2 million inside the brain.
MAX_VOLUME_VOXELS = 100_000_000
MAX_MASK_VOXELS = 3_000_000
# All volumes of one file, uncompressed: 4,700 maps at 2 mm. They are read one at a time.
MAX_IMAGE_BYTES = 16_384 * MB
MAX_VOLUMES = 50_000
# What an image file may hold besides its voxels. AFNI's extensions reach a few MB.
MAX_IMAGE_EXTRA_BYTES = 64 * MB
# The .mat that orients an Analyze image takes 128 bytes a volume.
MAX_ORIENTATION_BYTES = MB // 8

# The most that MATLAB saves in the version 5 format. Larger models are HDF5, read only in part.
MAX_SPM_MAT_BYTES = 2_048 * MB  # once it is uncompressed
# SPM nests structures about 8 deep.
MAX_SPM_MAT_DEPTH = 32
# Only the contrasts and the design are read. With 2,000 columns they take 130 MB and 60,000 values.
MAX_SPM_MAT_READ_BYTES = 256 * MB
MAX_SPM_MAT_VALUES = 400_000

MAX_MODEL_BYTES = 2_048 * MB  # once it is uncompressed
MAX_MODEL_HEADER_BYTES = 16 * MB
