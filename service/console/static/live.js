// Keeps the parts of a page that are marked data-live up to date.
// It polls, since open event streams in a few tabs would use up the connections that a stop needs.

import { loadPictures } from "./pictures.js";

const EVERY_MS = 1500;
const PATIENCE_MS = 10000;
const connection = document.querySelector("#connection");
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
// As the server sent them: a part is replaced only if that changes, so what is being typed stays.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part, part.innerHTML]));
let newest = 0;

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = clock.format(new Date(time.dateTime));
  }
}

function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  sent.set(part, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  showLocalTimes(part);
  loadPictures(part);
  if (!focused) return;
  // Only the same control takes the focus, so that a key meant for Pause cannot land on Abort.
  const same = [...part.querySelectorAll("a, button, input")].find((other) => other.isEqualNode(focused));
  part.tabIndex = -1;
  (same ?? part).focus({ preventScroll: true });
}

export async function refresh() {
  const turn = ++newest;
  try {
    const response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const failed = document.querySelector("[data-failed]");
    if (response.redirected) return location.assign(response.url);
    if (failed) return response.ok && location.reload();
    if (!response.ok) throw new Error();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (turn !== newest) return;
    for (const [part, html] of sent) {
      const fresh = page.getElementById(part.id);
      if (fresh && fresh.innerHTML !== html) replace(part, fresh);
    }
    connection.textContent = "";
  } catch {
    connection.textContent ||= "The server or its database does not answer, so this page may be out of date.";
  }
}

async function keepUp() {
  if (!document.hidden) await refresh();
  setTimeout(keepUp, EVERY_MS);
}

showLocalTimes(document);
loadPictures(document);
setTimeout(keepUp, EVERY_MS);
document.addEventListener("lab-changed", refresh);
