// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What weft stat --pending parses: another process's memory, another host's
 * records, or a file of hosts, as the variable FUZZ says.  Random bytes would
 * seldom pass for the first two, so there the input says how to damage those of
 * a real job.  The report must be printable text, whatever they hold.
 */
#include <string.h>

#include "job.h"
#include "selftests/native/fuzz/input.h"
#include "tools/weft/stat/host_list.h"
#include "tools/weft/stat/json.h"
#include "tools/weft/stat/text.h"

#define BUDGET (1 << 19)

/* Damages the read that follows @skip others, and then takes a new count. */
struct damaged_memory {
	struct memory memory;
	struct input *in;
	unsigned int skip;
};

static void (*target)(struct input *in);

/* A word that is copied makes ids collide, and lists loop. */
static void damage(struct input *in, char *bytes, size_t len)
{
	size_t at = take(in, 2) % len, from = take(in, 2) % len;
	unsigned int how = take(in, 1);

	if (how % 2 && (at | 7) < len && (from | 7) < len)
		memmove(bytes + (at & ~7), bytes + (from & ~7), 8);
	else
		bytes[at] = (char)take(in, 1);
}

static void check_printable(const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		assert(text[i] == '\n' || (text[i] >= ' ' && text[i] <= '~'));
}

static void report(struct snapshot *snapshot)
{
	struct analysis analysis;
	FILE *real = stdout;
	char *text;
	size_t len;

	snapshot_normalize(snapshot);
	analysis_run(&analysis, snapshot);
	stdout = open_memstream(&text, &len);
	pending_print_text(&analysis, false);
	pending_print_json(&analysis, false);
	fclose(stdout);
	stdout = real;
	check_printable(text, len);
	free(text);
	analysis_free(&analysis);
	snapshot_free(snapshot);
}

/* All ranks wait and no transfer moves, so damage can make a deadlock. */
static void job_read(struct memory *memory, struct snapshot *snapshot)
{
	for (int rank = 0; rank < RANKS; rank++) {
		memory->budget = BUDGET;
		rank_read(memory, rank, snapshot);
	}
	vector_for_each(process, snapshot->processes) {
		process->info.state = STATE_WAITING;
		vector_for_each(op, process->ops)
			if (op->kind == OP_PUT || op->kind == OP_GET)
				op->kind = OP_LOCK_WAIT;
	}
}

static int damaged_read(struct memory *memory, void *to, const void *from,
			size_t len)
{
	struct damaged_memory *self = (struct damaged_memory *)memory;
	int err = own_memory_read(memory, to, from, len);

	for (; !err && len && !self->skip && self->in->size;
	     self->skip = take(self->in, 1))
		damage(self->in, to, len);
	self->skip -= !!self->skip;
	return err;
}

static void fuzz_memory(struct input *in)
{
	struct damaged_memory memory = { { .read = damaged_read },
					 in,
					 take(in, 1) };
	struct snapshot snapshot = {};

	job_read(&memory.memory, &snapshot);
	report(&snapshot);
}

static void fuzz_records(struct input *in)
{
	static struct snapshot real;
	struct snapshot snapshot = {};
	char *bytes;
	size_t len;
	FILE *out = open_memstream(&bytes, &len);

	if (!real.processes.count)
		job_read(&(struct memory){ .read = own_memory_read }, &real);
	snapshot_encode(&real, out);
	fclose(out);
	while (in->size)
		damage(in, bytes, len);
	/* The command too reports on what came before an error. */
	snapshot_decode(&snapshot, bytes, len);
	free(bytes);
	report(&snapshot);
}

static void fuzz_hosts(struct input *in)
{
	char *text = zalloc(in->size + 1, 1), *problems[2];
	struct host_list list = {};

	memcpy(text, in->data, in->size);
	problems[0] = host_list_add(&list, text);
	problems[1] = host_list_add_lines(&list, "file", text, in->size);
	vector_for_each(name, list)
		assert(**name && **name != '-' &&
		       !strpbrk(*name, " \t\r\n'\"$`;\xef"));
	for (int i = 0; i < 2; i++) {
		check_printable(problems[i], strlen(problems[i] ?: ""));
		free(problems[i]);
	}
	host_list_free(&list);
	free(text);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("FUZZ") ?: "";

	if (!strcmp(name, "memory"))
		target = fuzz_memory;
	else if (!strcmp(name, "records"))
		target = fuzz_records;
	else if (!strcmp(name, "hosts"))
		target = fuzz_hosts;
	else
		die("set FUZZ to memory, records or hosts");
	job_get_stuck();
	return atexit(job_close);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target(&(struct input){ data, size });
	return 0;
}
