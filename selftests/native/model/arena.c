// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Where the model lives.  Under the script "run" that is the arena, a file
 * that every process maps at one address.  Otherwise it is the process's own
 * heap, where the sanitizers see every access.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "internal.h"

/* Neither Linux, ASan nor valgrind puts anything here. */
#define ARENA_ADDRESS ((void *)0x200000000000)
#define ARENA_SIZE (8ULL << 30)
#define NR_CLASSES 128

/* A block's size is rounded up to that of its class.  None is ever split. */
struct arena {
	struct model model;
	size_t used;
	void *free_blocks[NR_CLASSES];
};

static struct model private_model = { .lock = PTHREAD_MUTEX_INITIALIZER };
static struct arena *arena;
static int arena_fd;

struct model *model = &private_model;
pid_t model_pid;

/* Byte 0 guards the set-up, and each living process holds that of its pid. */
static short lock_byte(int cmd, short type, off_t byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	if (TEMP_FAILURE_RETRY(fcntl(arena_fd, cmd, &lock)))
		err(1, "weft's model: cannot lock the arena");
	return lock.l_type;
}

bool process_is_alive(pid_t pid)
{
	return pid == model_pid || lock_byte(F_GETLK, F_WRLCK, pid) != F_UNLCK;
}

static void process_join(void)
{
	model_pid = getpid();
	lock_byte(F_SETLKW, F_WRLCK, model_pid);
	/* Yama would keep siblings from copying.  Without it, this fails. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

static void arena_set_up(void)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&arena->model.lock, &attr);
	arena->used = (sizeof(*arena) / OBJ_ALIGN + 1) * OBJ_ALIGN;
}

__attribute__((constructor)) static void arena_attach(void)
{
	const char *path = getenv("WEFT_MODEL_ARENA");

	if (!path)
		return;
	arena_fd = open(path, O_RDWR | O_CLOEXEC);
	if (arena_fd < 0)
		err(1, "weft's model: cannot open the arena %s", path);
	arena = mmap(ARENA_ADDRESS, ARENA_SIZE, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_NORESERVE, arena_fd, 0);
	if (arena != ARENA_ADDRESS)
		errx(1, "weft's model: cannot map the arena at %p",
		     ARENA_ADDRESS);
	madvise(arena, ARENA_SIZE, MADV_DONTDUMP);

	lock_byte(F_SETLKW, F_WRLCK, 0);
	if (!lseek(arena_fd, 0, SEEK_END) && ftruncate(arena_fd, ARENA_SIZE))
		err(1, "weft's model: cannot size the arena");
	if (!arena->used)
		arena_set_up();
	lock_byte(F_SETLK, F_UNLCK, 0);

	model = &arena->model;
	process_join();
	/* With the lock held, a child inherits no jobs. */
	pthread_atfork(model_lock, model_unlock, process_join);
}

/* There are four classes for each power of two. */
static size_t class_size(unsigned int class)
{
	return (4UL + class % 4) * OBJ_ALIGN << class / 4;
}

static unsigned int class_of(size_t size)
{
	unsigned int class = 0;

	while (class_size(class) < size)
		class ++;
	return class;
}

/* Most of a ring's pages are never touched, so have the kernel clear them. */
static void *heap_clear(char *block, size_t size)
{
	size_t page = getpagesize(), head = -(uintptr_t)block % page, whole;

	if (size < head + page)
		return memset(block, 0, size);
	whole = (size - head) / page * page;
	if (madvise(block + head, whole, MADV_DONTNEED))
		abort();
	memset(block + head + whole, 0, size - head - whole);
	return memset(block, 0, head);
}

void *arena_alloc(size_t size)
{
	unsigned int class = class_of(size);
	void *block;

	if (!arena) {
		if (posix_memalign(&block, OBJ_ALIGN, size))
			abort();
		return heap_clear(block, size);
	}
	block = arena->free_blocks[class];
	if (block) {
		arena->free_blocks[class] = *(void **)block;
		return memset(block, 0, size);
	}
	block = (void *)arena + arena->used;
	arena->used += class_size(class);
	if (arena->used > ARENA_SIZE)
		errx(1, "weft's model: the arena is full");
	return block;
}

void arena_free(void *block, size_t size)
{
	unsigned int class = class_of(size);

	if (!arena) {
		free(block);
		return;
	}
	*(void **)block = arena->free_blocks[class];
	arena->free_blocks[class] = block;
}
