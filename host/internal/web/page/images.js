// The images that go with the next message. They are chosen, pasted or dropped, and the session checks them.

import { button, byId, element, say } from "./dom.js";

/** These are the session's limits. What is far over them would not even reach it. */
const mostImages = 20;
const mostBytes = 50 << 20;

const shelf = byId("images");
/** @type {HTMLInputElement} */
const picker = byId("files");

/** @type {File[]} */
let images = [];

/** @param {File[]} chosen */
function hold(chosen) {
  for (const old of shelf.querySelectorAll("img")) URL.revokeObjectURL(old.src);
  images = chosen;
  shelf.hidden = images.length === 0;
  shelf.replaceChildren(...images.map((file) => {
    const picture = Object.assign(new Image(), { src: URL.createObjectURL(file), alt: "" });
    const remove = button("×", () => hold(images.filter((other) => other !== file)), "quiet");
    remove.ariaLabel = `Remove ${file.name}`;
    return element("span", "image", "", [picture, element("small", "", file.name), remove]);
  }));
}

/** @param {Iterable<File>} files */
export function attach(files) {
  const all = [...images, ...files];
  const other = all.find((file) => !file.type.startsWith("image/"));
  if (other) {
    say(byId("refusal"), `${other.name} is not an image. To attach a file of the workspace, name it with @path.`);
  } else if (all.length > mostImages || all.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
    say(byId("refusal"), `A message takes at most ${mostImages} images, of ${mostBytes >> 20} MiB in all.`);
  } else {
    hold(all);
  }
}

export function takeImages() {
  const taken = images;
  hold([]);
  return taken;
}

/**
 * @param {File[]} files
 * @returns {Promise<{name: string, data: string}[]>} The data is in base64.
 */
export const encode = (files) =>
  Promise.all(files.map((file) => new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  })));

byId("attach").onclick = () => picker.click();
picker.onchange = () => {
  attach(picker.files ?? []);
  picker.value = "";
};

// Without this the browser would leave the page for the file.
addEventListener("dragover", (event) => {
  if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
});
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  attach(event.dataTransfer.files);
});
