// Gathers the camera's photos of the board in the lens form, and keeps the board's link to its size.

const [lens, taking, board, size] = ["lens", "board-photo", "board", "board-size"].map((id) => document.getElementById(id));

taking.addEventListener("answered", async ({ detail: response }) => {
  const photo = await response.blob();
  const gathered = new DataTransfer();
  for (const earlier of lens.elements.photos.files) gathered.items.add(earlier);
  gathered.items.add(new File([photo], `Photo ${gathered.files.length + 1}`, { type: photo.type }));
  lens.elements.photos.files = gathered.files;
});

board.addEventListener("click", () => {
  board.search = new URLSearchParams([...size.elements].map((field) => [field.name, field.value]));
});
