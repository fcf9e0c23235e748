// A chart that the service draws. It is shown as an image, so nothing in it is run or parsed here.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";

/** The image of `path`'s plot. It is fetched rather than linked, since the request needs the key. */
export async function plot(path, description, query) {
  const { blob } = await get(`${path}/plot`, query, { accept: "image/svg+xml" });
  const src = URL.createObjectURL(blob);
  const image = h("img.plot", { src, alt: description });
  await image.decode(); // with its size known, it replaces an earlier one without a jump
  URL.revokeObjectURL(src);
  return image;
}
