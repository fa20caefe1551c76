// Runs the dry run as the form is filled in, and starts, queues or schedules the campaign.

import { bodyOf, post, whileBusy } from "./api.js";
import "./drawing.js";
import { showRelevantFields } from "./forms.js";

const [form, dryRun, start, problem] = ["draft", "dry-run", "start", "draft-error"].map((id) => document.getElementById(id));
const scheduled = () => start && form.elements._when.value !== "now";
let newest = 0;
let waiting;

function say(message, className) {
  dryRun.replaceChildren(Object.assign(document.createElement("p"), { textContent: message, className }));
}

async function estimate() {
  const turn = ++newest;
  const { campaign } = bodyOf(form);
  if (campaign.kind !== "explore" && !campaign.shape_id) return say("Choose a drawing that can be read.", "muted");
  if (!campaign.material) return say("Name the material to see the time, ink and bed that this needs.", "muted");
  if (Object.values(campaign.explore ?? {}).some((ends) => !(0 in ends && 1 in ends))) return say("Give the other end of the range.", "muted");
  try {
    const html = await (await post("/pieces/dry-run", campaign)).text();
    if (turn === newest) dryRun.innerHTML = html;
  } catch (error) {
    if (turn === newest) say(error.message, "error");
  }
  nameTheButton();
}

function nameTheButton() {
  const queued = dryRun.querySelector("[data-queued=yes]");
  if (start) start.textContent = scheduled() ? "Schedule" : queued ? "Add to the queue" : "Start";
}

async function send() {
  const body = bodyOf(form);
  if (scheduled()) {
    await post("/api/schedules", body);
    location.assign("/schedules");
  } else {
    location.assign(`/campaigns/${(await (await post("/api/campaigns", body.campaign)).json()).id}`);
  }
  // It stays busy until the page is left, so a second click cannot queue it twice.
  await new Promise((left) => addEventListener("pagehide", left));
}

for (const change of ["input", "drawing-changed"]) {
  form.addEventListener(change, () => {
    nameTheButton();
    clearTimeout(waiting);
    waiting = setTimeout(estimate, 250);
  });
}
// Enter in a field would move the printer before the dry run has been read.
form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input:not([type=file]), select") && event.preventDefault());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  whileBusy(form, send, (message) => (problem.textContent = message));
});
if (start) form.elements.time_zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
addEventListener("pageshow", () => showRelevantFields(form));
showRelevantFields(form);
nameTheButton();
