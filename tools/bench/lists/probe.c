// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * lists_probe - rank 0 gets scattered blocks from rank 1, under mpirun.
 *
 *	lists_probe BLOCK_BYTES ROUNDS
 *	lists_probe post
 *
 * The first prints, in each round, the MB/s of one get, of one that cannot be
 * leased, of a list and of a get for each block.  The second posts a long list
 * between two calls of getppid(), for strace to count what lies between.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/rma.h>

#include "tools/weft/job.h"

#define BLOCKS 1000
#define MANY 100000

static struct job job;
static size_t count, block;
static char *pool;
static struct {
	uint64_t plain;
	uint64_t unleased;
} keys;
static struct weft_range *ranges;
static struct weft_range_list *list;

/* Every other block of the pool, in an order that @step chooses. */
static size_t scattered(size_t i, size_t step)
{
	return i * step % count * 2 * block;
}

/* A region whose counts have been read is never leased. */
static void expose(size_t size)
{
	struct weft_access_counts counts;

	check(weft_register(job.ep, pool, size, WEFT_GET, &keys.plain),
	      "cannot register");
	check(weft_register(job.ep, pool, size, WEFT_GET, &keys.unleased),
	      "cannot register");
	check(weft_region_counts(job.ep, keys.unleased, &counts),
	      "cannot read the counts");
}

static void prepare(void)
{
	size_t i, size = 2 * count * block;

	pool = aligned_alloc(getpagesize(), size);
	ranges = calloc(count, sizeof(*ranges));
	if (!pool || !ranges)
		err(1, "cannot allocate");
	for (i = 0; i < size; i += block)
		memset(pool + i, job.rank ? (int)(i / block % 255 + 1) : 0,
		       block);
	if (job.rank) {
		expose(size);
		check(weft_send(job.ep, job.peers[0], &keys, sizeof(keys), 0,
				NULL),
		      "cannot send");
	} else {
		check(weft_recv(job.ep, job.peers[1], &keys, sizeof(keys), 0,
				NULL),
		      "cannot receive");
	}
	job_wait(&job, 1);
	for (i = 0; i < count; i++)
		ranges[i] = (struct weft_range){ pool + scattered(i, 389),
						 keys.plain, scattered(i, 617),
						 block };
	check(weft_range_list_create(&list, ranges, count),
	      "cannot make the list");
}

static void get_by_key(uint64_t key)
{
	check(weft_get(job.ep, job.peers[1], pool, count * block, key, 0, NULL),
	      "cannot get");
	job_wait(&job, 1);
}

static void get_whole(void)
{
	get_by_key(keys.plain);
}

static void get_unleased(void)
{
	get_by_key(keys.unleased);
}

static void post_list(void)
{
	check(weft_rma_list(job.ep, list,
			    &(struct weft_rma){ .peer = job.peers[1] },
			    WEFT_GET),
	      "cannot get");
}

static void get_list(void)
{
	post_list();
	job_wait(&job, 1);
}

static void get_each(void)
{
	for (size_t i = 0; i < count; i++)
		check(weft_get(job.ep, job.peers[1], ranges[i].buf, block,
			       keys.plain, ranges[i].offset, NULL),
		      "cannot get");
	job_wait(&job, (int)count);
}

static void check_blocks(void)
{
	for (size_t i = 0; i < count; i++) {
		const unsigned char *bytes = ranges[i].buf;

		if (bytes[0] != ranges[i].offset / block % 255 + 1 ||
		    memcmp(bytes, bytes + 1, block - 1) != 0)
			errx(1, "block %zu is wrong", i);
	}
}

/* The first get fills the cache of pins, which the others have used since. */
static void measure(const char *name, void (*get)(void))
{
	double start;

	get();
	start = now();
	get();
	printf("%s %g\n", name,
	       (double)(count * block) / (now() - start) / 1e6);
}

static void compare(long rounds)
{
	/* So that the region is in steady use from the first round on. */
	get_each();
	for (; rounds > 0; rounds--) {
		measure("whole", get_whole);
		measure("unleased", get_unleased);
		measure("list", get_list);
		check_blocks();
		measure("each", get_each);
	}
}

static void post_marked(void)
{
	get_whole();
	getppid();
	post_list();
	getppid();
	job_wait(&job, 1);
	check_blocks();
}

int main(int argc, char **argv)
{
	bool post = argc == 2 && !strcmp(argv[1], "post");

	if (!post && argc != 3)
		errx(2, "usage: lists_probe BLOCK_BYTES ROUNDS | post");
	count = post ? MANY : BLOCKS;
	block = post ? 64 : strtoul(argv[1], NULL, 0);
	job_start(&job, 2, &(struct weft_attr){});
	prepare();
	if (!job.rank && post)
		post_marked();
	else if (!job.rank)
		compare(strtol(argv[2], NULL, 0));
	job_barrier(&job);
	return !job_end(&job);
}
