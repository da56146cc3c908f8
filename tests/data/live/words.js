// Counts words for long enough to be compiled. Run it with --perf-basic-prof.
let state = 1;

function nextWord() {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return (state >>> 16).toString(36);
}

function byCount(a, b) {
  return b[1] - a[1];
}

function countWords(words) {
  const counts = new Map();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort(byCount);
}

for (let round = 0; round < 40; round++) {
  JSON.stringify(countWords(Array.from({ length: 40000 }, nextWord)));
}
