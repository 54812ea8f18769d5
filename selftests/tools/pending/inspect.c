// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What weft stat reads out of the real library, and <weft/describe.h>. */
#include "job.h"
#include "lib/coll/inquiry.h"
#include "selftests/native/endpoints.h"
#include "tools/weft/stat/terms.h"

#include <kselftest_harness.h>

#define BUDGET (1 << 24)

FIXTURE(stuck)
{
	struct snapshot snapshot;
};

FIXTURE_SETUP(stuck)
{
	job_get_stuck();
}

FIXTURE_TEARDOWN(stuck)
{
	snapshot_free(&self->snapshot);
	job_close();
}

/* Replaces @snapshot by one of the first @count ranks, and returns them. */
static struct process *job_read(struct snapshot *snapshot, int count)
{
	snapshot_free(snapshot);
	for (int rank = 0; rank < count; rank++)
		rank_read(&(struct memory){ own_memory_read, BUDGET }, rank,
			  snapshot);
	snapshot_normalize(snapshot);
	CHECK_EQ(snapshot->processes.count, count);
	return snapshot->processes.items;
}

/* There must be one, leaving aside the messages of collectives. */
static const struct op *only_op(const struct process *process,
				enum op_kind kind)
{
	const struct op *found = NULL;

	vector_for_each(op, process->ops) {
		if (op->kind != kind || op->space == SPACE_PRIVATE)
			continue;
		CHECK(!found);
		found = op;
	}
	CHECK(found);
	return found;
}

static void check_message(const struct process *all, int rank,
			  enum op_kind kind, int peer, int tag, size_t bytes)
{
	const struct op *op = only_op(&all[rank], kind);
	const struct comm *comm = op_comm(&all[rank], op);

	CHECK(comm && !strcmp(comm->name, "world"));
	CHECK_EQ(op->endpoint, all[peer].endpoints.items->id);
	CHECK_EQ(op_user_tag(comm, op), tag);
	CHECK_EQ(op->bytes, bytes);
}

TEST_F(stuck, messages_have_ranks_communicators_and_tags)
{
	const struct process *all = job_read(&self->snapshot, RANKS);

	for (int rank = 0; rank < RANKS; rank++) {
		EXPECT_EQ(all[rank].info.rank, rank);
		EXPECT_EQ(all[rank].info.flags, 0);
		EXPECT_STREQ(all[rank].info.job, "job");
	}
	check_message(all, 0, OP_RECEIVE, 1, 42, 100);
	check_message(all, 0, OP_UNMATCHED, 1, 43, 4);
	check_message(all, 1, OP_SEND, 2, 7, LARGE);
	check_message(all, 2, OP_UNMATCHED, 1, 7, LARGE);
}

TEST_F(stuck, one_sided_operations_are_listed_until_they_end)
{
	const struct process *first = job_read(&self->snapshot, 1);

	EXPECT_EQ(only_op(first, OP_PUT)->peer, 2);
	EXPECT_EQ(only_op(first, OP_PUT)->tag, 64);
	EXPECT_EQ(only_op(first, OP_PUT)->bytes, 1000);
	EXPECT_EQ(only_op(first, OP_GET)->tag, 2048);
	EXPECT_EQ(only_op(first, OP_GET)->bytes, 2000);

	model_pause(false);
	EXPECT_EQ(next_completion(ranks[0].ep).status, 0);
	EXPECT_EQ(next_completion(ranks[0].ep).status, 0);
	first = job_read(&self->snapshot, 1);
	EXPECT_FALSE(process_has_op(first, OP_PUT));
	EXPECT_FALSE(process_has_op(first, OP_GET));
}

TEST_F(stuck, the_rank_that_has_not_reached_a_collective_is_named)
{
	const struct process *all = job_read(&self->snapshot, RANKS);
	const struct op *op = only_op(&all[1], OP_COLLECTIVE);
	const struct finding *finding;
	struct analysis analysis;

	EXPECT_STREQ(op_name(op), "allreduce");
	EXPECT_EQ(op->bytes, 16);
	EXPECT_EQ(op_comm(&all[1], op)->id, COMM_ID);
	analysis_run(&analysis, &self->snapshot);
	ASSERT_EQ(analysis.findings.count, 1);
	finding = analysis.findings.items;
	EXPECT_EQ(finding->kind, FINDING_ABSENT);
	EXPECT_EQ(finding->nr_waiting, 2);
	ASSERT_EQ(finding->steps.count, 1);
	EXPECT_EQ(finding->steps.items->process, &all[2]);
	analysis_free(&analysis);
}

TEST_F(stuck, a_collective_that_asks_after_its_members_makes_no_progress)
{
	struct weft_completion done;
	uint64_t sent, before[RANKS];
	const struct process *all;

	model_pause(false);
	while (weft_poll(ranks[0].ep, &done, 1))
		continue;
	all = job_read(&self->snapshot, RANKS);
	for (int rank = 0; rank < RANKS; rank++)
		before[rank] = all[rank].info.messages;
	sent = counter(ranks[0].ep, "rdma.messages_sent");
	for (int ms = 0; sent == counter(ranks[0].ep, "rdma.messages_sent");
	     ms += 10) {
		ASSERT_LT(ms, HANG_MS);
		ASSERT_EQ(weft_wait(ranks[0].ep, &done, 1, 10), 0);
		weft_inquiries_send(ranks[0].group->groups);
	}
	ASSERT_EQ(weft_wait(ranks[2].ep, &done, 1, 10), 0);
	all = job_read(&self->snapshot, RANKS);
	for (int rank = 0; rank < RANKS; rank++)
		EXPECT_EQ(all[rank].info.messages, before[rank]);
}

TEST_F(stuck, one_process_knows_its_peers)
{
	const struct process *first = job_read(&self->snapshot, 1);
	struct identity peer;
	struct index index;

	index_build(&index, &self->snapshot);
	peer = peer_identity(&index, only_op(first, OP_PUT));
	EXPECT_EQ(peer.rank, 2);
	EXPECT_EQ(peer.pid, 102);
	EXPECT_STREQ(peer.host, "far");
	index_free(&index);
}

TEST_F(stuck, notes_show_their_present_state)
{
	struct weft_note probe = { .kind = WEFT_NOTE_PROBE,
				   .tag = 3,
				   .peer = 1 };
	const struct process *first;

	EXPECT_EQ(weft_note_add(ranks[0].ep, &probe), 0);
	first = job_read(&self->snapshot, 1);
	EXPECT_EQ(only_op(first, OP_LOCK)->tag, 9);
	EXPECT_EQ(only_op(first, OP_PROBE)->tag, 3);
	EXPECT_EQ(first->info.flags, PROCESS_BLOCKED);

	ranks[0].holds_lock = 0;
	ranks[0].comm.name = "line\nend";
	weft_note_remove(ranks[0].ep, &probe);
	weft_note_remove(ranks[0].ep, &probe);
	first = job_read(&self->snapshot, 1);
	EXPECT_FALSE(process_has_op(first, OP_LOCK));
	EXPECT_FALSE(process_has_op(first, OP_PROBE));
	EXPECT_STREQ(first->comms.items->name, "line?end");
}

TEST_F(stuck, bad_descriptions_are_refused)
{
	struct weft_ep *ep = ranks[0].ep;

	EXPECT_EQ(weft_describe_rank(ep, "job", 3, 3), -EINVAL);
	EXPECT_EQ(weft_describe_rank(ep, NULL, 0, 3), -EINVAL);
	EXPECT_EQ(weft_describe_peer(ep, RANKS, 0, NULL, 0), -EINVAL);
	EXPECT_EQ(weft_note_add(ep, &(struct weft_note){}), -EINVAL);
	EXPECT_EQ(weft_note_add(ep, &(struct weft_note){ .kind = 99 }),
		  -EINVAL);
}

TEST_F(stuck, a_list_that_never_ends_is_given_up)
{
	void *next = ranks[0].lock.link[0];
	const struct process *first;

	ranks[0].lock.link[0] = &ranks[0].comm;
	first = job_read(&self->snapshot, 1);
	ranks[0].lock.link[0] = next;
	EXPECT_EQ(first->info.flags, PROCESS_PARTIAL);
	EXPECT_EQ(first->ops.count, 0);
}

TEST_F(stuck, records_travel_whole_and_without_secrets)
{
	struct snapshot copy = {};
	char *bytes;
	size_t len;
	FILE *out = open_memstream(&bytes, &len);

	job_read(&self->snapshot, RANKS);
	fputs("Welcome to the cluster\n", out);
	snapshot_encode(&self->snapshot, out);
	fclose(out);
	for (int rank = 0; rank < RANKS; rank++) {
		struct weft_address address;

		memcpy(&address, weft_address(ranks[rank].ep), sizeof(address));
		EXPECT_EQ(memmem(bytes, len, &address.secret,
				 sizeof(address.secret)),
			  NULL);
	}
	for (size_t part = 0; part < len; part++) {
		EXPECT_FALSE(snapshot_decode(&copy, bytes, part));
		snapshot_free(&copy);
	}
	ASSERT_TRUE(snapshot_decode(&copy, bytes, len));
	check_message(copy.processes.items, 1, OP_SEND, 2, 7, LARGE);
	EXPECT_EQ(copy.members.count, RANKS);
	snapshot_free(&copy);
	free(bytes);
}

TEST_HARNESS_MAIN
