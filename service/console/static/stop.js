// The emergency stop. It asks no question and waits for no other script.

import { post } from "./api.js";

const report = document.querySelector("#stop-report");
const SLOW_MS = 3000;
const SHOWN_MS = 5000;
const STOPPED = "has been stopped.";

async function stop(name) {
  try {
    const response = await post(`/api/printers/${name}/emergency-stop`, {}, { priority: "high", keepalive: true });
    if ((await response.json()).acknowledged) return `${name} ${STOPPED}`;
    return `${name} did NOT acknowledge the stop. Use the printer's own switch.`;
  } catch (error) {
    return `The stop did NOT reach ${name}. Use the printer's own switch. ${error.message}`;
  }
}

document.addEventListener("click", async (event) => {
  const names = event.target.closest("[data-stop]")?.dataset.stop.split(" ");
  if (!names) return;
  report.textContent = "Stopping…";
  const slow = setTimeout(() => (report.textContent = "No answer yet. Use the printer's own switch."), SLOW_MS);
  const outcomes = await Promise.all(names.map(stop));
  clearTimeout(slow);
  const dismiss = Object.assign(document.createElement("button"), { textContent: "Dismiss", className: "link" });
  dismiss.onclick = () => report.replaceChildren();
  report.replaceChildren(`${outcomes.join(" ")} `, dismiss);
  document.dispatchEvent(new Event("lab-changed"));
  // The hold then speaks for itself. "Stopped" must not stay up while a printer is confirmed and moves again.
  const fade = () => dismiss.isConnected && dismiss.click();
  if (outcomes.every((outcome) => outcome.endsWith(STOPPED))) setTimeout(fade, SHOWN_MS);
});
