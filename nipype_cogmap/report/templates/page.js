// Show the chosen term's details, and enlarge a figure that a narrow screen has shrunk.
(() => {
  "use strict";
  for (const image of document.querySelectorAll("figure img")) {
    image.addEventListener("click", () => image.classList.toggle("enlarged"));
  }
  const select = document.getElementById("term");
  if (!select) return;
  const show = () => document.querySelectorAll(".detail").forEach((detail, i) => {
    detail.hidden = i !== select.selectedIndex;
  });
  select.addEventListener("change", show);
  for (const link of document.querySelectorAll("[data-term]")) {
    link.addEventListener("click", () => {
      select.value = link.dataset.term;
      select.dispatchEvent(new Event("change"));
    });
  }
  show();
})();
