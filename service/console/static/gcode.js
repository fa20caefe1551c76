// Makes compensated G-code, and saves the files that come with the answer.

import { bodyOf, post, whileBusy } from "./api.js";
import "./drawing.js";

const [form, made, problem] = ["draft", "made", "draft-error"].map((id) => document.getElementById(id));

async function make() {
  const asked = JSON.stringify(bodyOf(form));
  const html = await (await post("/pieces/gcode", bodyOf(form))).text();
  if (asked !== JSON.stringify(bodyOf(form))) return;
  made.innerHTML = html;
  made.focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  whileBusy(form, make, (message) => (problem.textContent = message));
});
// G-code for other settings than those on the screen must not be downloaded.
for (const change of ["input", "drop"]) document.addEventListener(change, () => made.replaceChildren());

made.addEventListener("click", ({ target }) => {
  if (!target.dataset.save) return;
  const text = target.querySelector("template").content.textContent;
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: target.dataset.save }).click();
});
