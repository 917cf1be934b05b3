import { dollars, figure } from "../../shared/api/format.ts";
import { costsSentence } from "../../shared/operate/costs/costs.ts";
import { loadPrices } from "../../shared/operate/prices.ts";
import type { SavingsReport } from "../../shared/operate/savings/savings.ts";
import { savings as savingsIn } from "../../shared/operate/savings/savings.ts";
import type { SavingsRow } from "../../shared/operate/savings/totals.ts";
import { resolveSelection } from "../../shared/operate/selection.ts";
import type { SavingsOptions } from "../commands/operate.ts";
import { type Cell, print, printJson, progress, styled, tableOf } from "../common/terminal.ts";
import { localTime, localZone, parseRange } from "../common/time-argument.ts";
import { connect } from "../connect/connect.ts";
import type { Column } from "../page/columns.ts";

function money(amount: number): Cell {
  return { text: dollars(amount), style: amount <= -0.005 ? "red" : undefined };
}

function firstColumns(by: string, kind: "saved" | "wouldSave"): Column<SavingsRow>[] {
  return [
    [by.toUpperCase(), ({ name }) => name],
    ["SLEEPS", (row) => figure(row[kind].sleeps), "number"],
    ["HOURS ASLEEP", (row) => figure(row[kind].asleepHours, 1), "number"],
    ["TASK-HOURS", (row) => figure(row[kind].taskHours, 1), "number"],
  ];
}

function savingsText(report: SavingsReport, { by, prices }: SavingsOptions): string[] {
  const { from, to, total } = report;
  const listed = { claim: report.byClaim, spoke: report.bySpoke, namespace: report.byNamespace }[by];
  const rows = listed.length === 1 ? listed : [...listed, { name: "total", ...total }];
  const instances: Column<SavingsRow> = ["INSTANCE-HOURS", ({ saved }) => figure(saved.instanceHours, 1), "number"];
  const databases: Column<SavingsRow> = ["DATABASE-HOURS", ({ saved }) => figure(saved.databaseHours, 1), "number"];
  const actual = tableOf(rows, [
    ...firstColumns(by, "saved"),
    ...(total.saved.instanceHours > 0 ? [instances] : []),
    ...(total.saved.databaseHours > 0 ? [databases] : []),
    ["SAVED", ({ saved }) => money(saved.dollars), "number"],
    ["EBB'S COST", ({ ebbCost }) => money(ebbCost), "number"],
    ["NET", ({ net }) => money(net), "number"],
  ]);
  const observing = rows.filter(({ wouldSave }) => wouldSave.sleeps > 0);
  const observed = tableOf(observing, [
    ...firstColumns(by, "wouldSave"),
    ["WOULD SAVE", ({ wouldSave }) => money(wouldSave.dollars), "number"],
    ["NET IF ENFORCED", ({ netIfEnforced }) => money(netIfEnforced), "number"],
  ]);
  const source =
    prices === undefined
      ? "us-east-1's list prices, and 30% of those for Spot; --prices replaces them"
      : `the prices in ${prices}`;
  return [
    `${report.simulated ? "Simulated savings" : "Savings"} from ${localTime(from)} to ${localTime(to)} ${localZone(to)}`,
    "",
    ...actual,
    ...(total.wouldSave.sleeps > 0 ? ["", "Not saved, since these claims were in Observe mode:", "", ...observed] : []),
    "",
    costsSentence(total.costs),
    styled(`Estimated at ${source}.`, "dim"),
    styled("Reserved capacity is billed whether or not it runs.", "dim"),
  ];
}

export async function savings(claim: string | undefined, options: SavingsOptions): Promise<void> {
  const prices = loadPrices(options.prices);
  const installation = await connect(options);
  const range = parseRange(options, installation.clock.now());
  const selection = await resolveSelection(installation.store, { ...options, claim });
  progress("waiting", "Reading the audit trail and the tasks' sizes");
  const report = await savingsIn(installation, { ...selection, ...range, prices });
  for (const warning of report.warnings) progress("warning", warning);
  await (options.json ? printJson(report) : print(...savingsText(report, options)));
}
