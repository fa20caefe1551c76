// Signs in with a pasted token, or with the one in a link's fragment, which no server or log ever sees.

import { post, whileBusy } from "./api.js";

const form = document.querySelector("#sign-in");
const wanted = Object.assign(document.createElement("a"), { href: new URLSearchParams(location.search).get("next") ?? "/" });
const next = wanted.origin === location.origin && wanted.pathname !== location.pathname ? wanted.href : "/";

function signIn(token) {
  const enter = async () => {
    await post("/sign-in", { token: token.trim() });
    location.replace(next);
  };
  whileBusy(form, enter, (message) => (form.querySelector(".error").textContent = message));
}

function followLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname + location.search);
  if (token) signIn(token);
  return token;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(form.elements.token.value);
});
addEventListener("hashchange", followLink);
// A link from another site arrives without the cookie, though the browser may well have it.
if (!followLink() && location.search && (await fetch("/", { redirect: "manual" })).ok) location.replace(next);
