// The orders in which rows can be listed. Each gives a row's weight; the heaviest comes first.

const CUT = summary.max_risk ?? 0.5;
const NEAR = 0.6;
const RARE_SHARE = 0.1;

// A row without a risk is placed by its verdict, and an unjudged one at the cut.
function riskOf(row) {
  if (row.risk !== undefined) return row.risk;
  if (row.status === "flagged") return row.severity === "style" ? (1 + CUT) / 2 : 1;
  return row.status === "unjudged" ? CUT : row.looks.length ? CUT / 2 : 0;
}

// 1 at the cut, and 0 at either end.
function nearness(row) {
  const risk = riskOf(row);
  return risk === CUT ? 1 : risk < CUT ? risk / CUT : (1 - risk) / (1 - CUT);
}

const rarestCount = (row) => Math.min(...row.types.map((type) => kinds.get(type).count));

// How much a row's label would teach. An unjudged row says nothing of where the check goes wrong, so it counts half.
function lesson(row) {
  return nearness(row) / (row.status === "unjudged" ? 2 : 1) + (row.disputed ? 1 : 0) + 1 / Math.sqrt(rarestCount(row));
}

function reasonsToReview(row) {
  return [
    row.risk !== undefined && nearness(row) >= NEAR && "near_cut",
    row.disputed && "disputed",
    rarestCount(row) <= RARE_SHARE * summary.counts.flagged && "rare_type",
  ].filter(Boolean);
}

const ORDERS = { risk: riskOf, ...(canReview && { review: lesson }), bank: () => 0 };
const orderedRows = {};

function inOrder(name) {
  if (!orderedRows[name]) {
    const weights = rows.map(ORDERS[name]);
    orderedRows[name] = [...rows].sort((a, b) => weights[b.place] - weights[a.place]);
  }
  return orderedRows[name];
}
