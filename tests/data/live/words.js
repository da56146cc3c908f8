// Counts words for long enough to be compiled. Run it with --perf-basic-prof.
function makeWords(state) {
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 16;
  return Array.from({ length: 40000 }, () => next().toString(36));
}

function countWords(words) {
  const counts = new Map();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

for (let round = Number(process.argv[2] ?? 40); round--; ) JSON.stringify(countWords(makeWords(round)));
