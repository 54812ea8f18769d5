// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The PML's probes. */
#include <errno.h>

#include "../describe.h"
#include "envelope.h"
#include "probe.h"

#include <ompi/message/message.h>

/* Look once, and claim the message for @message unless that is NULL. */
static int probe_once(int src, int tag, ompi_communicator_t *comm, int *matched,
		      ompi_message_t *message, ompi_status_public_t *status)
{
	struct weft_completion info;
	struct weft_msg msg = {};
	struct weft_claim *claim;
	int err = weft_pml_pattern(&msg, comm, src, tag);

	*matched = false;
	if (err)
		return err;
	err = weft_peek(weft_ompi_ep, &msg, 0, &info, message ? &claim : NULL);
	if (err == -ENOMSG) {
		opal_progress();
		return OMPI_SUCCESS;
	}
	if (err)
		return weft_ompi_error(comm, src, err);
	*matched = true;
	if (status != MPI_STATUS_IGNORE)
		weft_pml_status(status, (int)info.data, (int)info.tag,
				info.msg_len);
	if (message) {
		OBJ_RETAIN(comm);
		message->comm = comm;
		message->req_ptr = claim;
		message->peer = (int)info.data;
		message->count = info.msg_len;
	}
	return OMPI_SUCCESS;
}

int weft_pml_iprobe(int src, int tag, ompi_communicator_t *comm, int *matched,
		    ompi_status_public_t *status)
{
	return probe_once(src, tag, comm, matched, NULL, status);
}

int weft_pml_improbe(int src, int tag, ompi_communicator_t *comm, int *matched,
		     ompi_message_t **message, ompi_status_public_t *status)
{
	int err;

	*message = ompi_message_alloc();
	if (!*message)
		return OMPI_ERR_OUT_OF_RESOURCE;
	err = probe_once(src, tag, comm, matched, *message, status);
	if (!*matched) {
		ompi_message_return(*message);
		*message = MPI_MESSAGE_NULL;
	}
	return err;
}

/* A blocking probe has found nothing.  @message is NULL for MPI_Probe(). */
static noinline int probe_wait(int src, int tag, ompi_communicator_t *comm,
			       ompi_message_t **message,
			       ompi_status_public_t *status)
{
	struct weft_note note = { .kind = WEFT_NOTE_PROBE,
				  .comm = weft_ompi_comm_id(comm) };
	struct weft_msg msg;
	int matched = false, err = weft_pml_pattern(&msg, comm, src, tag);

	note.peer = msg.peer;
	note.tag = msg.tag;
	note.ignore = msg.ignore;
	weft_note_add(weft_ompi_ep, &note);
	while (!err && !matched)
		err = message ?
			      weft_pml_improbe(src, tag, comm, &matched,
					       message, status) :
			      weft_pml_iprobe(src, tag, comm, &matched, status);
	weft_note_remove(weft_ompi_ep, &note);
	return err;
}

int weft_pml_probe(int src, int tag, ompi_communicator_t *comm,
		   ompi_status_public_t *status)
{
	int matched, err = weft_pml_iprobe(src, tag, comm, &matched, status);

	return err || matched ? err : probe_wait(src, tag, comm, NULL, status);
}

int weft_pml_mprobe(int src, int tag, ompi_communicator_t *comm,
		    ompi_message_t **message, ompi_status_public_t *status)
{
	int matched = false;
	int err = weft_pml_improbe(src, tag, comm, &matched, message, status);

	return err || matched ? err :
				probe_wait(src, tag, comm, message, status);
}

/* The next communicator with this id must not get this one's messages. */
void weft_pml_discard_unexpected(ompi_communicator_t *comm)
{
	struct weft_msg msg = { .peer = WEFT_ANY_PEER,
				.tag = weft_pml_tag(comm, 0),
				.ignore = UINT32_MAX };
	struct weft_completion info;
	struct weft_claim *claim;

	while (!weft_peek(weft_ompi_ep, &msg, 0, &info, &claim))
		weft_discard(weft_ompi_ep, claim);
}
