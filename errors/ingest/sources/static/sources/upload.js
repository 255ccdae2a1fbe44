// Sends the upload form in the background, to show how much of the file has left the browser.
"use strict";

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.uploadLimit) return;
  event.preventDefault();
  const [meter, note, button] = [".er-meter", "[data-failure]", "button"].map((part) => form.querySelector(part));
  const show = (sending, failure = "") => {
    meter.style.display = sending ? "" : "none";
    button.disabled = sending;
    note.hidden = !failure;
    note.textContent = failure;
  };
  const { size } = form.elements.file.files[0];
  if (size === 0) return form.submit();
  if (size > Number(form.dataset.uploadLimit)) return show(false, form.dataset.tooLarge);

  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => (meter.firstElementChild.style.width = `${(100 * loaded) / total}%`);
  request.onloadend = () => {
    if (request.status === 200) location.assign(request.responseURL);
    else show(false, request.status === 413 ? form.dataset.tooLarge : form.dataset.failed);
  };
  request.open("POST", form.action);
  request.send(new FormData(form));
  show(true);
});
