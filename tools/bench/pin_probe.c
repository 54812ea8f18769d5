// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* pin_probe - what pins cost.  Prints "name microseconds" lines. */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <weft/mem.h>

#include "tools/weft/util.h"

#define BUFFER (4UL << 20)
#define PAGE 4096UL
#define REPEATS 1000
#define LOOK_UPS 20000

static struct weft_ep *ep;

static char *map(size_t size)
{
	char *buf = mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (buf == MAP_FAILED)
		err(1, "mmap");
	return buf;
}

static void pin(void *buf, size_t len)
{
	check(weft_pin(ep, buf, len), "cannot pin");
}

static double reuse(char *buf)
{
	double start;

	pin(buf, BUFFER);
	start = now();
	for (int i = 0; i < REPEATS; i++)
		pin(buf, BUFFER);
	return (now() - start) / REPEATS;
}

static double registration(char *buf)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *device = list && *list ? ibv_open_device(*list) :
						     NULL;
	struct ibv_pd *pd = device ? ibv_alloc_pd(device) : NULL;
	double seconds = 0;

	for (int i = 0; i < REPEATS; i++) {
		double start = now();
		struct ibv_mr *mr = pd ? ibv_reg_mr(pd, buf, BUFFER,
						    IBV_ACCESS_LOCAL_WRITE) :
					 NULL;

		if (!mr)
			err(1, "cannot register memory");
		seconds += now() - start;
		ibv_dereg_mr(mr);
	}
	return seconds / REPEATS;
}

/* Of random pages among @count, each with an entry of its own. */
static double look_up(size_t count)
{
	char *pages = map(count * PAGE);
	uint64_t entries;
	double seconds;

	for (size_t i = 0; i < count; i++)
		pin(pages + i * PAGE, PAGE);
	check(weft_counter(ep, "cache.entries", &entries), "cannot count");
	if (entries < count)
		errx(1, "the cache holds too little; raise cache_max_*");
	seconds = now();
	for (int i = 0; i < LOOK_UPS; i++)
		pin(pages + random() % count * PAGE, PAGE);
	seconds = now() - seconds;
	munmap(pages, count * PAGE);
	return seconds / LOOK_UPS;
}

int main(void)
{
	char *buf = map(BUFFER);

	check(weft_open(&ep, NULL), "cannot open an endpoint");
	printf("reuse %g\n", reuse(buf) * 1e6);
	printf("registration %g\n", registration(buf) * 1e6);
	munmap(buf, BUFFER);
	printf("few %g\n", look_up(100) * 1e6);
	printf("many %g\n", look_up(100000) * 1e6);
	return 0;
}
