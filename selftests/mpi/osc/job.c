// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The cases of mca_osc_weft.so, on 4 to 16 ranks.
 *
 * usage: job MODE [[-]CASE...]
 *
 * The mode "standard" has what any MPI must pass, and "all" adds what weft
 * promises beyond that.  The others are "threads", "unfit" and "death".
 * PROBE_SCALE (default 1) scales how often the cases repeat themselves.
 */
#include "../../../lib/ompi/compat.h"

#include <dlfcn.h>
#include <ompi/win/win.h>
#include <unistd.h>
#include <weft/rma.h>

#include "../../harness/seed.h"
#include "atomics.h"
#include "dynamic.h"
#include "epochs.h"
#include "failures.h"
#include "types.h"

#define CASE(name)          \
	{                   \
#name, name \
	}

int effort;
bool on_weft;
uint64_t seed;
int operation_delay_us;

static long nr_operations;

/* Stands in for libweft's, to count and to delay. */
int weft_rmamsg(struct weft_ep *ep, const struct weft_rma *rma, uint32_t flags)
{
	static __thread typeof(weft_rmamsg) *real;

	real = real ?: dlsym(RTLD_NEXT, __func__);
	__atomic_add_fetch(&nr_operations, 1, __ATOMIC_RELAXED);
	if (operation_delay_us)
		usleep(operation_delay_us);
	return real(ep, rma, flags);
}

long weft_operations(void)
{
	return __atomic_load_n(&nr_operations, __ATOMIC_RELAXED);
}

void exposed_open(struct exposed *exposed, enum flavour flavour, size_t len)
{
	MPI_Aint start = 0;

	exposed->flavour = flavour;
	if (flavour == ALLOCATED) {
		MPI_Win_allocate(len, 1, MPI_INFO_NULL, WORLD, &exposed->memory,
				 &exposed->win);
	} else if (flavour == CREATED) {
		exposed->memory = malloc(len);
		MPI_Win_create(exposed->memory, len, 1, MPI_INFO_NULL, WORLD,
			       &exposed->win);
	} else {
		exposed->memory = malloc(len);
		MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &exposed->win);
		MPI_Win_attach(exposed->win, exposed->memory, len);
		MPI_Get_address(exposed->memory, &start);
	}
	memset(exposed->memory, 0, len);
	MPI_Allgather(&start, 1, MPI_AINT, exposed->start, 1, MPI_AINT, WORLD);
}

void exposed_close(struct exposed *exposed)
{
	MPI_Barrier(WORLD);
	if (exposed->flavour == DYNAMIC)
		MPI_Win_detach(exposed->win, exposed->memory);
	MPI_Win_free(&exposed->win);
	if (exposed->flavour != ALLOCATED)
		free(exposed->memory);
}

void exposed_settle(struct exposed *exposed)
{
	MPI_Barrier(WORLD);
	MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, exposed->win);
	MPI_Win_sync(exposed->win);
	MPI_Win_unlock(rank, exposed->win);
}

/* Any MPI must pass those before NR_STANDARD_CASES. */
static const struct mpi_case cases[] = {
	CASE(attached_memory_of_every_rank),
	CASE(attached_again_within_an_epoch),
	CASE(units_and_sizes_differ),
	CASE(shared_windows),
	CASE(fences_with_assertions),
	CASE(post_start_complete_wait),
	CASE(locks_exclude),
	CASE(origin_is_free_after_local_flush),
	CASE(random_types),
	CASE(every_type_and_operation),
	CASE(compare_and_swap_of_every_size),
	CASE(accumulates_keep_their_order),
	CASE(every_path_is_atomic),
	CASE(many_attachments),
	CASE(one_type_over_many_attachments),
	CASE(bad_attachments),
	CASE(constants_can_be_read),
	CASE(one_rank_fails_to_make_a_window),
	CASE(local_access_needs_no_operation),
	CASE(long_blocks_with_a_gap_after_each),
	CASE(more_blocks_than_a_mailbox_holds),
	CASE(short_blocks_share_operations),
	CASE(target_computes),
	CASE(readers_starve_no_writer),
	CASE(slow_readers_starve_no_writer),
	CASE(second_lock_passes_lock_all),
	CASE(shared_locks_in_opposite_orders),
	CASE(reader_passes_a_writer_that_cannot_go_on),
	CASE(slow_reader_passes_among_quick_ones),
	CASE(loop_of_requests_moves_messages),
	CASE(out_of_range),
	CASE(out_of_epoch),
};

#define NR_STANDARD_CASES 13

int main(int argc, char **argv)
{
	static const struct mpi_case threaded = CASE(threads_at_once);
	static const struct mpi_case deadly = CASE(death_is_an_error);
	const char *mode = argc > 1 ? argv[1] : "all";
	char **wanted = argv + (argc > 1 ? 2 : 1);
	bool threads = !strcmp(mode, "threads");
	int level;

	effort = (int)(100 * env_number("PROBE_SCALE", 1)) ?: 1;
	on_weft = strcmp(mode, "standard") && strcmp(mode, "unfit");
	/* As in a later release, whose windows have one more field. */
	if (!strcmp(mode, "unfit"))
		OBJ_CLASS(ompi_win_t)->cls_sizeof += sizeof(void *);
	MPI_Init_thread(NULL, NULL,
			threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
			&level);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &nranks);
	if (nranks < 4 || nranks > MAX_RANKS)
		MPI_Abort(WORLD, 2);
	seed = rank ? 0 : test_seed();
	MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, WORLD);
	/* A launcher need not take the environment to other nodes. */
	MPI_Bcast(&effort, 1, MPI_INT, 0, WORLD);

	if (threads || !strcmp(mode, "death"))
		return run_cases(threads ? &threaded : &deadly, 1, wanted);
	return run_cases(cases, on_weft ? ARRAY_SIZE(cases) : NR_STANDARD_CASES,
			 wanted);
}
