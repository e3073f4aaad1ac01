function divide(steps) {
  let sum = 1.5;
  for (let i = 0; i < steps; i++)
    sum = 1.5 / (sum + 1.5); // divides
  return sum;
}

function repeat() {
  let last = 0;
  for (let i = 0; i < 300; i++)
    last = divide(200000);
  return last;
}

console.log(process.pid, repeat());
