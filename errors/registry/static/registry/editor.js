// Keeps the phones beside the code's form in step with what is typed.
"use strict";

document.addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("code-form");
  if (!form) return;
  const phones = [...document.querySelectorAll(".rg-phone")];
  const textIn = ({ dataset: { language } }) => ({
    title: form.elements[`title_${language}`].value.trim(),
    message: form.elements[`message_${language}`].value.trim(),
  });
  const draw = () => {
    // The directory's rule: an incomplete translation gives way to the default language.
    const fallback = textIn(phones[0]);
    for (const phone of phones) {
      const own = textIn(phone);
      const text = own.message && (own.title || !fallback.title) ? own : fallback;
      for (const part of phone.querySelectorAll("[data-part]")) part.textContent = text[part.dataset.part];
      phone.dataset.component = form.elements.ui_component.value;
      phone.querySelector(".rg-retry").hidden = !form.elements.allow_retry.checked;
    }
  };
  form.addEventListener("input", draw);
  draw();
});
