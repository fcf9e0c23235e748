// Two texts, each with whatever the other lacks marked.

import { h } from "./dom.js";

const LONGEST_BY_LETTER = 60;
const MOST_PIECES = 400;

export function differences(first, second) {
  const byLetter = Math.max(first.length, second.length) <= LONGEST_BY_LETTER;
  const [a, b] = [first, second].map((text) => (byLetter ? [...text] : text.split(/(?<=\s)/)));
  const [inA, inB] = common(a.slice(0, MOST_PIECES), b.slice(0, MOST_PIECES));
  // Unrelated values share a few letters by chance, and marking around those is only noise.
  const isAlike = 4 * inA.size >= a.length + b.length || !byLetter;
  return [marked(a, isAlike ? inA : new Set()), marked(b, isAlike ? inB : new Set())];
}

/** The places, in each, of their longest common subsequence. */
function common(a, b) {
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const skipping = Math.max(lengths[i + 1][j], lengths[i][j + 1]);
      lengths[i][j] = a[i] === b[j] ? lengths[i + 1][j + 1] + 1 : skipping;
    }
  }
  const [inA, inB] = [new Set(), new Set()];
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) {
      inA.add(i++);
      inB.add(j++);
    } else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return [inA, inB];
}

function marked(pieces, shared) {
  const runs = [];
  for (const [at, piece] of pieces.entries()) {
    if (runs.at(-1)?.isShared === shared.has(at)) runs.at(-1).text += piece;
    else runs.push({ isShared: shared.has(at), text: piece });
  }
  return runs.map(({ isShared, text }) => (isShared ? text : h("mark", text)));
}
