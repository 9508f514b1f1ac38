// Usage: node work.js
function inner(count) {
  let sum = 0;
  for (let index = 0; index < count; index++) sum = (sum * 31 + index) % 1000003;
  return sum;
}
function outer() {
  let sum = 0;
  for (let round = 0; round < 200; round++) sum += inner(1000000);
  return sum;
}
outer();
