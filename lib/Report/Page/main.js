// Fills the page from the plan that it carries.

const plan = JSON.parse(byId("plan").textContent);
document.querySelector("main").hidden = false;
for (const show of [showSummary, showTimeline, showSweep, showRemedies, showCollectives, showTransfers]) show(plan);
