// Tables of changes: ticking and answering many at once, and the version that the ticked ones make.
"use strict";

// Django takes a few thousand fields at most, so the ticked rows travel as one.
document.addEventListener(
  "formdata",
  ({ formData }) => formData.has("take") && formData.set("take", formData.getAll("take").join(" ")),
  true,
);

function showStep() {
  const steps = [...document.querySelectorAll("[name=take]:checked")].map((box) => box.dataset.step);
  const step = ["major", "minor", "patch"].find((each) => steps.includes(each)) ?? "none";
  for (const heading of document.querySelectorAll("[data-for-step]")) heading.hidden = heading.dataset.forStep !== step;
}

document.addEventListener("change", showStep);
window.addEventListener("pageshow", showStep);
document.addEventListener("click", ({ target }) => {
  const { tick, answer } = target.closest("[data-tick], [data-answer]")?.dataset ?? {};
  if (tick !== undefined) {
    // "*" is everyone, "" nobody, and anything else one author.
    for (const box of document.querySelectorAll("[name=take]")) {
      box.checked = tick === "*" || (tick !== "" && box.dataset.authors === tick);
    }
    showStep();
  }
  if (answer) for (const radio of document.querySelectorAll(`.rg-conflict [value=${answer}]`)) radio.checked = true;
});
