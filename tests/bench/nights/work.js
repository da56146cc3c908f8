// Fixed work of several kinds. The argument is how much of it score does, in percent.
const percent = Number(process.argv[2]);
const rows = Array.from({ length: 2000 }, (_, id) => ({ id, name: `user${(id * 7919) % 1000}` }));

/** @param {number} steps */
function score(steps) {
  let sum = 1;
  for (let i = 0; i < steps; i++) sum = Math.imul(sum ^ (sum >>> 7) ^ i, 16777619);
  return sum;
}

function group() {
  const counts = new Map();
  for (const { name } of rows) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts.size;
}

function copy() {
  return JSON.parse(JSON.stringify(rows)).length;
}

function order() {
  return rows.map((row) => row.name).sort().length;
}

let sum = 0;
for (let round = 0; round < 240; round++) sum += score(4000 * percent) + group() + copy() + order();
process.exitCode = sum === 0 ? 1 : 0;
