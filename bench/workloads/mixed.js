// Usage: node mixed.js ROUNDS. Arithmetic on objects, a sort with a comparator, and a map of strings.
function attract(bodies) {
  for (const body of bodies) {
    for (const other of bodies) {
      const dx = other.x - body.x, dy = other.y - body.y;
      const square = dx * dx + dy * dy + 0.1, pull = 0.01 / (square * Math.sqrt(square));
      body.vx += dx * pull;
      body.vy += dy * pull;
    }
  }
  for (const body of bodies) {
    body.x += body.vx;
    body.y += body.vy;
  }
}

function countWords(round) {
  const counts = new Map();
  for (let i = 0; i < 20000; i++) {
    const word = "word" + (i * 7919 + round) % 5003;
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  const words = [...counts.keys()];
  words.sort((a, b) => counts.get(a) - counts.get(b) || (a < b ? -1 : 1));
  return words[0].length;
}

const bodies = Array.from({length: 600}, (_, i) => ({x: i % 25, y: Math.floor(i / 25), vx: 0, vy: 0}));
let letters = 0;
for (let round = Number(process.argv[2]); round > 0; round--) {
  attract(bodies);
  letters += countWords(round);
}
console.log(letters, bodies[0].x);
