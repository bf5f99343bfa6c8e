const kept = [];

function major() {
  let sink = 0;
  for (let step = 0; step < 60000000; step++) sink = (sink * 31 + step) | 0;
  return sink;
}

function table() {
  for (let block = 0; block < 2000; block++) kept.push(new Array(1250).fill(1));
}

function minor(work, heap) {
  let sink = 0;
  for (let step = 0; step < 2500000 * work; step++) sink = (sink * 33 + step) | 0;
  for (let block = 0; block < 400 * heap; block++) kept.push(new Array(1250).fill(1));
  return sink;
}

major();
table();
minor(Number(process.env.WORK), Number(process.env.HEAP));
