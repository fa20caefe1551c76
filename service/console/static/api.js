// Calls to the server. The extra header is what makes it accept the cookie for anything but reading.

const headers = { [document.documentElement.dataset.consoleHeader]: "1" };

/** Gives the response, or throws an error whose message is for the user. */
export async function call(address, options = {}) {
  let response;
  try {
    response = await fetch(address, { ...options, headers: { ...headers, ...options.headers } });
  } catch {
    throw new Error("The server did not answer.");
  }
  if (response.ok) return response;
  if (response.status === 401 && document.querySelector("#stop")) throw new Error("You are signed out. Reload the page.");
  if (response.status === 413) throw new Error("The file is too large.");
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server failed with status ${response.status}.`);
}

export function post(address, body, options = {}) {
  if (body instanceof FormData) return call(address, { method: "POST", body, ...options });
  const json = { "Content-Type": "application/json" };
  return call(address, { method: "POST", body: JSON.stringify(body), headers: json, ...options });
}

/** A form as JSON. Dots in a name nest it; empty fields and names that begin with _ are left out. */
export function bodyOf(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const field of form.elements) {
    if (!field.name || field.name.startsWith("_") || field.matches(":disabled")) continue;
    if (field.value === "" || (field.type === "radio" && !field.checked)) continue;
    const steps = field.name.split(".");
    const place = steps.slice(0, -1).reduce((outer, step, at) => (outer[step] ??= /^\d/.test(steps[at + 1]) ? [] : {}), body);
    const numeric = field.type === "number" || "number" in field.dataset;
    place[steps.at(-1)] = field.type === "checkbox" ? field.checked : numeric ? Number(field.value) : field.value;
  }
  return body;
}

/** Runs `work` once at a time for a form, with its button marked busy, and gives `complain` any error. */
export async function whileBusy(form, work, complain) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  complain("");
  try {
    await work();
  } catch (error) {
    complain(error.message);
  } finally {
    form.ariaBusy = null;
  }
}
