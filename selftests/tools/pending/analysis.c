// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What weft stat concludes from snapshots that are made by hand. */
#include "selftests/harness/seed.h"
#include "selftests/native/check.h"
#include "tools/weft/stat/analysis.h"

#include <kselftest_harness.h>

#define ANY WEFT_ANY_PEER
#define GROUP 500
#define OTHER_COMM_TAG (1ULL << 32)
#define RANDOM_RANKS 8
#define RANDOM_JOBS 5000

FIXTURE(job)
{
	struct snapshot snapshot;
	struct analysis analysis;
	struct process *ranks;
};

typedef FIXTURE_DATA(job) job_t;

FIXTURE_SETUP(job)
{
}

static void job_free(job_t *job)
{
	analysis_free(&job->analysis);
	snapshot_free(&job->snapshot);
	*job = (job_t){};
}

FIXTURE_TEARDOWN(job)
{
	job_free(self);
}

/* Ranks that all wait, and share two communicators and a group. */
static void job_make(job_t *job, uint32_t size)
{
	job_free(job);
	for (uint32_t rank = 0; rank < size; rank++) {
		struct process process = { .info = { .pid = 1,
						     .rank = rank,
						     .state = STATE_WAITING } };

		*vector_add(process.endpoints) = (struct endpoint){ rank + 1,
								    rank + 1 };
		for (uint64_t id = 0; id < 2; id++)
			*vector_add(process.comms) =
				(struct comm){ id + 1, id * OTHER_COMM_TAG,
					       UINT32_MAX, size,
					       .flags = WEFT_NOTE_SIGNED_TAGS };
		*vector_add(process.memberships) =
			(struct membership){ GROUP, rank + 1, 1 };
		*vector_add(job->snapshot.members) =
			(struct member){ GROUP, rank + 1 };
		*vector_add(job->snapshot.processes) = process;
	}
	job->ranks = job->snapshot.processes.items;
}

static void op_add(job_t *job, uint32_t rank, enum op_kind kind, uint32_t peer,
		   uint64_t tag)
{
	*vector_add(job->ranks[rank].ops) = (struct op){
		.context = rank + 1,
		.endpoint = peer + 1,
		.tag = tag,
		.peer = peer,
		.comm = 1 + tag / OTHER_COMM_TAG,
		.kind = kind,
	};
}

/* Each kind has a tag of its own, and a send's message has arrived. */
static void wait_add(job_t *job, uint32_t rank, enum op_kind kind,
		     uint32_t peer)
{
	op_add(job, rank, kind, peer, kind);
	if (kind == OP_SEND)
		op_add(job, peer, OP_UNMATCHED, rank, kind);
}

static void collective_start(job_t *job, uint32_t rank)
{
	struct process *process = &job->ranks[rank];

	op_add(job, rank, OP_COLLECTIVE, ANY,
	       process->memberships.items->started++);
	process->ops.items[process->ops.count - 1].endpoint = GROUP;
}

/* Analyses the job afresh, and counts the findings of @kind. */
static size_t job_count(job_t *job, enum finding_kind kind)
{
	size_t count = 0;

	analysis_free(&job->analysis);
	analysis_run(&job->analysis, &job->snapshot);
	vector_for_each(finding, job->analysis.findings)
		count += finding->kind == kind;
	return count;
}

static const struct finding *only_finding(job_t *job, enum finding_kind kind)
{
	const struct finding *finding;

	CHECK_EQ(job_count(job, kind), 1);
	for (finding = job->analysis.findings.items; finding->kind != kind;
	     finding++)
		continue;
	return finding;
}

/* The finding's processes are the ranks that are the digits of @expected. */
static void check_steps(job_t *job, enum finding_kind kind,
			const char *expected)
{
	const struct finding *finding = only_finding(job, kind);

	CHECK_EQ(finding->steps.count, strlen(expected));
	vector_for_each(step, finding->steps)
		CHECK_EQ(step->process->info.rank, *expected++ - '0');
}

TEST_F(job, a_cycle_leaves_out_those_that_only_wait_for_it)
{
	job_make(self, 4);
	op_add(self, 0, OP_RECEIVE, 1, 0);
	wait_add(self, 1, OP_SEND, 3);
	op_add(self, 3, OP_PROBE, 2, 0);
	op_add(self, 2, OP_RECEIVE, 1, 0);
	check_steps(self, FINDING_DEADLOCK, "132");
	EXPECT_TRUE(self->analysis.is_deadlocked[0]);
}

TEST_F(job, a_cycle_is_no_deadlock_while_a_member_may_move)
{
	job_make(self, 2);
	op_add(self, 0, OP_RECEIVE, 1, 0);
	op_add(self, 1, OP_RECEIVE, 0, 0);
	for (int state = 0; state < NR_STATES; state++) {
		self->ranks[1].info.state = state;
		EXPECT_EQ(job_count(self, FINDING_DEADLOCK),
			  state == STATE_WAITING);
	}
	self->ranks[1].info.state = STATE_WAITING;
	self->ranks[1].info.flags = PROCESS_PARTIAL;
	EXPECT_EQ(job_count(self, FINDING_DEADLOCK), 0);
	self->ranks[1].info.flags = 0;
	op_add(self, 1, OP_PUT, 0, 0);
	EXPECT_EQ(job_count(self, FINDING_DEADLOCK), 0);
}

TEST_F(job, a_message_on_its_way_is_no_deadlock)
{
	job_make(self, 2);
	op_add(self, 0, OP_SEND, 1, 42);
	op_add(self, 1, OP_RECEIVE, 0, 42);
	EXPECT_EQ(job_count(self, FINDING_DEADLOCK), 0);
	self->ranks[1].info.state = STATE_OUTSIDE;
	EXPECT_EQ(only_finding(self, FINDING_HOLDUP)->process, &self->ranks[1]);
}

TEST_F(job, a_wildcard_is_deadlocked_only_if_all_its_senders_are_seen)
{
	job_make(self, 2);
	op_add(self, 0, OP_RECEIVE, ANY, 0);
	op_add(self, 1, OP_FINALIZE, ANY, 0);
	check_steps(self, FINDING_DEADLOCK, "01");
	self->ranks[0].comms.items->size = 3;
	EXPECT_EQ(job_count(self, FINDING_DEADLOCK), 0);
}

TEST_F(job, locks_in_opposite_orders)
{
	job_make(self, 3);
	for (int rank = 1; rank <= 2; rank++) {
		op_add(self, rank, OP_LOCK, rank, 8);
		op_add(self, rank, OP_LOCK_WAIT, 3 - rank, 8);
		op_add(self, rank, OP_ATOMIC, 3 - rank, 8);
	}
	check_steps(self, FINDING_DEADLOCK, "12");
	self->ranks[2].ops.items[0].tag = 16;
	EXPECT_EQ(job_count(self, FINDING_DEADLOCK), 0);
}

TEST_F(job, a_collective_names_those_that_have_not_reached_it)
{
	job_make(self, 5);
	collective_start(self, 0);
	collective_start(self, 0);
	collective_start(self, 2);
	/* Rank 4 has ended its part. */
	self->ranks[4].memberships.items->started = 3;
	self->ranks[3].info.state = STATE_OUTSIDE;
	self->ranks[1].info.state = STATE_PROGRESSING;
	check_steps(self, FINDING_ABSENT, "13");
	EXPECT_EQ(only_finding(self, FINDING_ABSENT)->nr_waiting, 2);
	EXPECT_EQ(only_finding(self, FINDING_HOLDUP)->process, &self->ranks[3]);

	self->ranks[1].info.error = EPERM;
	check_steps(self, FINDING_ABSENT, "3");
	EXPECT_EQ(only_finding(self, FINDING_ABSENT)->nr_unknown, 1);
	EXPECT_EQ(only_finding(self, FINDING_UNREADABLE)->process,
		  &self->ranks[1]);
}

TEST_F(job, the_end_of_a_chain_is_the_cause)
{
	job_make(self, 4);
	op_add(self, 0, OP_RECEIVE, 1, 0);
	op_add(self, 1, OP_RECEIVE, 2, 0);
	self->ranks[2].info.state = STATE_OUTSIDE;
	self->ranks[3].info.state = STATE_OUTSIDE;
	EXPECT_EQ(only_finding(self, FINDING_HOLDUP)->process, &self->ranks[2]);
	op_add(self, 3, OP_RECEIVE, 9, 0);
	EXPECT_EQ(only_finding(self, FINDING_NOT_FOUND)->op->peer, 9);
}

/* Rank 0 receives tag 42 from rank 1, and has this message. */
static enum miss miss_of(job_t *job, uint32_t source, uint64_t tag,
			 bool deadlock)
{
	job_make(job, 3);
	op_add(job, 0, OP_RECEIVE, 1, 42);
	op_add(job, 0, OP_UNMATCHED, source, tag);
	if (deadlock)
		op_add(job, 1, OP_RECEIVE, 0, 0);
	return job_count(job, FINDING_NEAR_MISS) ?
		       only_finding(job, FINDING_NEAR_MISS)->miss :
		       NO_MISS;
}

TEST_F(job, a_near_miss_differs_in_one_thing)
{
	EXPECT_EQ(miss_of(self, 1, 43, false), MISS_TAG);
	EXPECT_EQ(miss_of(self, 1, OTHER_COMM_TAG | 42, false), MISS_COMM);
	EXPECT_EQ(miss_of(self, 2, 42, true), MISS_SOURCE);
	EXPECT_EQ(miss_of(self, 2, 42, false), NO_MISS);
	EXPECT_EQ(miss_of(self, 2, 43, true), NO_MISS);
	EXPECT_EQ(miss_of(self, 1, OTHER_COMM_TAG | 43, true), NO_MISS);
	/* A negative tag is the MPI library's own. */
	EXPECT_EQ(miss_of(self, 1, (uint32_t)-12, true), NO_MISS);
}

/* The state of a process whose counts were all 0 in the snapshot before. */
static enum process_state state_after(job_t *job, struct process_info info)
{
	job_t before = {};

	job_make(&before, 1);
	job_make(job, 1);
	info.pid = 1;
	job->ranks->info = info;
	snapshot_compare(&before.snapshot, &job->snapshot);
	job_free(&before);
	return job->ranks->info.state;
}

#define STATE_AFTER(...) state_after(self, (struct process_info){ __VA_ARGS__ })

TEST_F(job, states_come_from_two_snapshots)
{
	EXPECT_EQ(STATE_AFTER(.cpu_ns = 5e8), STATE_OUTSIDE);
	EXPECT_EQ(STATE_AFTER(.idle_turns = 1), STATE_WAITING);
	EXPECT_EQ(STATE_AFTER(.idle_turns = 1000, .cpu_ns = 5e8),
		  STATE_WAITING);
	EXPECT_EQ(STATE_AFTER(.idle_turns = 3, .cpu_ns = 5e8), STATE_OUTSIDE);
	EXPECT_EQ(STATE_AFTER(.flags = PROCESS_BLOCKED), STATE_WAITING);
	EXPECT_EQ(STATE_AFTER(.flags = PROCESS_BLOCKED, .messages = 1),
		  STATE_PROGRESSING);
	EXPECT_EQ(STATE_AFTER(.idle_turns = 9, .accesses = 1),
		  STATE_PROGRESSING);
	EXPECT_EQ(STATE_AFTER(.flags = PROCESS_STOPPED), STATE_STOPPED);
	EXPECT_EQ(STATE_AFTER(.error = EPERM), STATE_UNREADABLE);
}

/* An edge for each pair of ranks would take hundreds of gigabytes. */
TEST_F(job, of_100000_ranks)
{
	const uint32_t size = 100000;

	job_make(self, size);
	for (uint32_t rank = 0; rank < size; rank++)
		if (rank % 2)
			collective_start(self, rank);
		else
			op_add(self, rank, OP_RECEIVE, ANY, 0);
	EXPECT_EQ(only_finding(self, FINDING_ABSENT)->steps.count, size / 2);
	EXPECT_TRUE(self->analysis.is_deadlocked[size / 2]);
}

/* Gives @rank some operations.  Returns a bit for each that could end one. */
static uint32_t rank_draw_waits(job_t *job, uint32_t rank, uint32_t arrived,
				uint64_t *seed)
{
	uint32_t everyone = (1U << job->snapshot.processes.count) - 1;
	uint32_t enders = 0;

	if (arrived & 1U << rank) {
		collective_start(job, rank);
		enders = everyone & ~arrived;
	}
	for (int left = !enders + draw(seed, 2); left; left--) {
		uint32_t peer = draw(seed, job->snapshot.processes.count);

		if (!draw(seed, 16))
			peer = ANY;
		wait_add(job, rank,
			 peer == ANY || draw(seed, 2) ? OP_RECEIVE : OP_SEND,
			 peer);
		enders |= peer == ANY ? everyone : 1U << peer;
	}
	return enders;
}

/* The reference lets each rank that runs free those that wait for it. */
TEST_F(job, random_jobs_agree_with_a_simulation)
{
	uint64_t seed = test_seed();
	int deadlocks = 0;

	for (int round = 0; round < RANDOM_JOBS; round++) {
		uint32_t size = 1 + draw(&seed, RANDOM_RANKS),
			 enders[RANDOM_RANKS];
		uint32_t arrived = draw(&seed, (1U << size) - 1), running = 0,
			 stuck;

		job_make(self, size);
		for (uint32_t rank = 0; rank < size; rank++) {
			enders[rank] = rank_draw_waits(self, rank, arrived,
						       &seed);
			if (draw(&seed, 6))
				continue;
			self->ranks[rank].info.state = STATE_OUTSIDE;
			running |= 1U << rank;
		}
		for (uint32_t i = 0; i < size * size; i++)
			running |= !!(enders[i % size] & running) << i % size;
		stuck = ((1U << size) - 1) & ~running;

		ASSERT_EQ(!job_count(self, FINDING_DEADLOCK), !stuck);
		for (uint32_t rank = 0; rank < size; rank++)
			ASSERT_EQ(self->analysis.is_deadlocked[rank],
				  stuck >> rank & 1);
		vector_for_each(finding, self->analysis.findings) {
			const struct step *steps = finding->steps.items;
			size_t count = finding->kind == FINDING_DEADLOCK ?
					       finding->steps.count :
					       0;

			for (size_t i = 0; i < count; i++)
				ASSERT_TRUE(
					enders[steps[i].process->info.rank] &
					stuck &
					1U << steps[(i + 1) % count]
							.process->info.rank);
		}
		deadlocks += !!stuck;
	}
	EXPECT_GT(deadlocks, RANDOM_JOBS / 10);
	EXPECT_LT(deadlocks, RANDOM_JOBS * 9 / 10);
}

TEST_HARNESS_MAIN
