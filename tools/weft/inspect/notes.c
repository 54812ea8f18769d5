// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading what a program has said of itself; see <weft/describe.h>. */
#include "notes.h"

/* A note, with its link as the node that it is. */
union note_copy {
	struct list node;
	struct weft_note note;
};

static bool comm_read(struct walk *walk, const void *at, const void *copy)
{
	const struct weft_note *note = copy;
	struct comm *comm;
	uint32_t place;

	if (note->kind != WEFT_NOTE_COMM)
		return true;
	comm = vector_add(walk->process->comms);
	*comm = (struct comm){ note->comm, note->tag, note->ignore, note->size,
			       .flags = note->flags };
	walk_read_name(walk, comm->name, note->name);
	place = walk->process->comms.count;
	*vector_add(walk->tag_ranges) = (struct comm_key){ note->tag, place };
	for (size_t i = 0; i < ARRAY_SIZE(note->groups); i++)
		if (note->groups[i])
			*vector_add(walk->group_comms) = (struct comm_key){
				(uintptr_t)note->groups[i], place
			};
	return true;
}

static bool lock_is_held(struct walk *walk, const struct weft_note *note)
{
	uint64_t state = 0;

	return note->size <= sizeof(state) &&
	       walk_read(walk, &state, note->state, note->size) &&
	       state >= note->held_from;
}

static uint32_t comm_find_by_id(struct walk *walk, uint64_t id)
{
	size_t place = walk->process->comms.count;

	for (; place && walk_charge(walk, 1); place--)
		if (walk->process->comms.items[place - 1].id == id)
			return place;
	return 0;
}

static bool wait_read(struct walk *walk, const void *at, const void *copy)
{
	static const enum op_kind kinds[] = {
		[WEFT_NOTE_LOCK] = OP_LOCK,
		[WEFT_NOTE_LOCK_WAIT] = OP_LOCK_WAIT,
		[WEFT_NOTE_PROBE] = OP_PROBE,
		[WEFT_NOTE_FINALIZE] = OP_FINALIZE,
	};
	const struct weft_note *note = copy;
	struct op *op;

	if (note->kind <= WEFT_NOTE_COMM || note->kind >= ARRAY_SIZE(kinds) ||
	    (note->kind == WEFT_NOTE_LOCK && !lock_is_held(walk, note)))
		return true;
	op = walk_add_op(walk, kinds[note->kind],
			 note->kind == WEFT_NOTE_FINALIZE ? WEFT_ANY_PEER :
							    note->peer);
	op->comm = comm_find_by_id(walk, note->comm);
	op->tag = note->tag;
	op->ignore = note->ignore;
	if (note->kind != WEFT_NOTE_LOCK)
		walk->process->info.flags |= PROCESS_BLOCKED;
	return true;
}

bool notes_read(struct walk *walk)
{
	const struct weft_description *at = walk->dev.rx.description;
	const void *head = REMOTE(at, struct weft_description, notes);
	struct process_info *info = &walk->process->info;

	if (!at)
		return true;
	if (!WALK_READ(walk, &walk->description, at))
		return false;
	if (walk->description.size) {
		info->rank = walk->description.rank;
		memcpy(info->job, walk->description.job, sizeof(info->job));
	}
	if (!WALK_LIST(walk, head, union note_copy, comm_read))
		return false;
	vector_sort(walk->tag_ranges, comm_key_compare);
	vector_sort(walk->group_comms, comm_key_compare);
	return WALK_LIST(walk, head, union note_copy, wait_read);
}
