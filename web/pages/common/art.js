import { h } from "./dom.js";
import { metadataText } from "./words.js";

/** @import { Details } from "./types.js" */

/** Some Linux desktops have no emoji font, and would draw empty boxes. Only such a font draws in colour. */
const hasEmoji = (() => {
  const canvas = h("canvas").getContext("2d");
  canvas?.fillText("🍎", 0, 10);
  return canvas?.getImageData(0, 0, 12, 12).data.some((level, index) => index % 4 === 0 && level > 0);
})();

/**
 * Stands in for a photograph: the lot's emoji or initial, on a colour that its title picks.
 * @param {Details} details
 */
export function art(details) {
  const [first] = new Intl.Segmenter().segment(
    (hasEmoji && metadataText(details, "emoji")) || details.title.toUpperCase(),
  );
  const element = h("div", { class: "art", "aria-hidden": "true" }, h("span", {}, first?.segment ?? ""));
  const hue = Array.from(details.title).reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 359, 7);
  element.style.setProperty("--hue", String(hue));
  return element;
}
