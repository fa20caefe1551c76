// Fetches pictures that the server has to draw, one at a time.
// A browser keeps six connections to a host, and the emergency stop must always find a free one.

const fetched = new Set();
let queue = Promise.resolve();

async function load(image) {
  if (!image.isConnected) return;
  await new Promise((settled) => {
    image.onload = image.onerror = settled;
    image.src = image.dataset.src;
  });
  if (image.naturalWidth) fetched.add(image.dataset.src);
}

export function loadPictures(root) {
  for (const image of root.querySelectorAll("img[data-src]")) {
    if (fetched.has(image.dataset.src)) image.src = image.dataset.src;
    else queue = queue.then(() => load(image));
  }
}
