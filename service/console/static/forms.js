// Sends every form that has an action to the API, and shows the fields that its choices call for.

import { bodyOf, post, whileBusy } from "./api.js";
import { refresh } from "./live.js";

const toast = document.querySelector("#toast");
let fading;

function tell(message, failed) {
  toast.textContent = message;
  toast.classList.toggle("failed", failed);
  clearTimeout(fading);
  fading = setTimeout(() => (toast.textContent = ""), failed ? 12000 : 4000);
}

/** A fieldset with data-when="name=a,b" takes part only while that field has one of those values. */
export function showRelevantFields(form) {
  for (const group of form.querySelectorAll("[data-when]")) {
    const [name, values] = group.dataset.when.split("=");
    group.hidden = group.disabled = !values.split(",").includes(new FormData(form).get(name));
  }
}

async function send(form) {
  const withFiles = form.enctype === "multipart/form-data";
  const body = withFiles ? new FormData(form) : bodyOf(form);
  const response = await post(form.getAttribute("action"), body, { method: form.dataset.method ?? "POST" });
  if (form.dataset.next) return location.assign(form.dataset.next);
  if (form.dataset.done) tell(form.dataset.done, false);
  if (withFiles || form.dataset.body) form.reset();
  showRelevantFields(form);
  form.dispatchEvent(new CustomEvent("answered", { detail: response, bubbles: true }));
  await refresh();
}

document.addEventListener("change", ({ target }) => target.form && showRelevantFields(target.form), true);

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.hasAttribute("action")) return;
  event.preventDefault();
  if (form.dataset.ask && !confirm(form.dataset.ask)) return;
  const own = form.querySelector(".error");
  whileBusy(form, () => send(form), (message) => (own?.isConnected ? (own.textContent = message) : tell(message, true)));
});
