// Offer each figure as a file, fit the figures to a narrow screen, and show the chosen term.
(() => {
  "use strict";
  for (const figure of document.querySelectorAll("figure")) {
    const image = figure.querySelector("img");
    figure.querySelector("a").href = image.src;
    image.addEventListener("click", () => image.classList.toggle("enlarged"));
  }
  // A phone shows the panels of an atlas one under another, each a window on the same image.
  for (const atlas of document.querySelectorAll("[data-panels]")) {
    const image = atlas.querySelector("img"), panels = Number(atlas.dataset.panels);
    if (panels === 1) continue;
    const whole = image.parentElement, [width, height] = ["width", "height"].map((a) => image.getAttribute(a));
    whole.classList.add("wide");
    for (let i = 0; i < panels; i++) {
      const frame = document.createElement("div"), copy = frame.appendChild(image.cloneNode());
      frame.className = "panel narrow";
      frame.style.aspectRatio = `${width / panels} / ${height * atlas.dataset.drawing}`;
      copy.style.cssText = `width: ${100 * panels}%; left: ${-100 * i}%`;
      whole.before(frame);
    }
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
