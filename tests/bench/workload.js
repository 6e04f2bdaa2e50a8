// Work for Duktape, which speaks ES5: objects, strings, a sort, JSON, regular expressions and
// garbage. The built-in sort picks its pivots at random, which would vary the number of calls.
function merge(left, right) {
  var merged = [];
  var l = 0;
  var r = 0;
  while (l < left.length && r < right.length) {
    merged.push(left[l].code <= right[r].code ? left[l++] : right[r++]);
  }
  return merged.concat(left.slice(l), right.slice(r));
}

function sortByCode(orders) {
  var half = Math.floor(orders.length / 2);
  return half ? merge(sortByCode(orders.slice(0, half)), sortByCode(orders.slice(half))) : orders;
}

function makeOrders(count) {
  var orders = [];
  var seed = 1;
  while (orders.length < count) {
    seed = (seed * 48271) % 2147483647;
    orders.push({ number: orders.length, code: seed.toString(16), items: [seed % 9, seed % 17] });
  }
  return orders;
}

function shout(letters) {
  return letters.toUpperCase();
}

var json = JSON.stringify(sortByCode(makeOrders(ROWS || 6000)));
JSON.parse(json).length + json.replace(/[a-f][a-f]/g, shout).length;
