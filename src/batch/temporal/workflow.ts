// The workflow of a batch. Temporal runs this file in a sandbox of its own, so it imports nothing of ours.
// Its history holds only numbers and names: the tasks, sessions and patches are on the state remote.
import { ActivityCancellationType, CancellationScope, continueAsNew, proxyActivities } from "@temporalio/workflow";

/** Each run adds six events, and a history should stay under 10,000. */
const RUNS_IN_A_HISTORY = 1000;

export interface Assignment {
	batchId: string;
	/** When this start of the batch was made. A later one outranks an earlier. */
	generation: number;
	/** Left out if it holds a password. */
	stateUrl?: string;
}

export interface BatchInput extends Assignment {
	/** The runs from `next` up to `count` of the plan are still to be started. */
	next: number;
	count: number;
	jobs: number;
	heartbeatSeconds: number;
	/** Dollars that are left. */
	budget?: number;
}

export interface Activities {
	runTask(assignment: Assignment, index: number): Promise<{ cost: number }>;
}

export async function reinsBatch(input: BatchInput): Promise<void> {
	const { batchId, generation, stateUrl, count, jobs, heartbeatSeconds } = input;
	const { runTask } = proxyActivities<Activities>({
		startToCloseTimeout: "7 days",
		heartbeatTimeout: heartbeatSeconds * 1000,
		retry: { maximumAttempts: 10, maximumInterval: "1 minute" },
		cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
	});
	const end = Math.min(count, input.next + Math.max(RUNS_IN_A_HISTORY, jobs));
	let { next, budget } = input;
	const scope = new CancellationScope();
	async function takeRuns(): Promise<void> {
		while (next < end && !scope.consideredCancelled) {
			// A run that no worker could finish is left without a result, and the others go on.
			const { cost } = await runTask({ batchId, generation, stateUrl }, next++).catch(() => ({ cost: 0 }));
			if (budget !== undefined) budget -= cost;
			if (budget !== undefined && budget <= 0) scope.cancel();
		}
	}
	await scope.run(() => Promise.all(Array.from({ length: jobs }, takeRuns)));
	if (next < count && !scope.consideredCancelled) await continueAsNew<typeof reinsBatch>({ ...input, next, budget });
}
