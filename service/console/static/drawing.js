// The drawing of a form: uploads it, reads it again when its options change, and shows it.

import { call, post } from "./api.js";

const [file, reading, shape, preview, problem, width] = ["file", "reading", "shape", "preview", "drawing-error", "width"].map(
  (id) => document.getElementById(id),
);
let newest = 0;

/** Shows the shape that `choose` selects, unless a later choice overtakes it. */
async function show(choose = () => {}) {
  const turn = ++newest;
  const current = () => turn === newest;
  problem.textContent = "";
  preview.ariaBusy = "true";
  let html = "";
  try {
    await choose(current);
    const query = width.value && width.validity.valid ? `?width_mm=${width.value}` : "";
    if (shape.value) html = await (await call(`/pieces/shapes/${shape.value}${query}`)).text();
  } catch (error) {
    if (current()) problem.textContent = error.message;
  }
  if (!current()) return;
  preview.innerHTML = html;
  preview.ariaBusy = null;
  shape.form.dispatchEvent(new Event("drawing-changed"));
}

async function upload(current) {
  // Until the file has been read there is no shape, so the one before cannot be printed by mistake.
  shape.value = "";
  const body = new FormData();
  body.set("file", file.files[0]);
  for (const field of reading.elements) {
    if (field.type === "checkbox" ? field.checked : field.value) body.set(field.name.slice(1), field.value);
  }
  const stored = await (await post("/api/shapes", body)).json();
  if (!current()) return;
  const label = `${stored.name} (${stored.size_mm.map(Math.round).join(" × ")} mm)`;
  if (![...shape.options].some((option) => option.value === `${stored.id}`)) shape.add(new Option(label, stored.id));
  shape.value = stored.id;
}

function takeFile() {
  reading.hidden = reading.disabled = !file.files.length;
  for (const field of reading.elements) field[field.type === "checkbox" ? "checked" : "value"] = "";
  if (file.files.length) show(upload);
}

if (file) {
  file.addEventListener("change", takeFile);
  reading.addEventListener("change", () => show(upload));
  // Enter in these fields means "read it again", not "start".
  reading.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    show(upload);
  });
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    file.files = event.dataTransfer.files;
    takeFile();
  });
}
shape.addEventListener("change", () => {
  if (file) {
    file.value = "";
    takeFile();
  }
  show();
});
width.addEventListener("change", () => shape.value && show());
show();
