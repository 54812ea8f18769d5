// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A rank's one endpoint: its peers, its progress and its errors. */
#include <errno.h>
#include <unistd.h>
#include <weft/rma.h>

#include "describe.h"
#include "endpoint.h"

#include <ompi/runtime/mpiruntime.h>
#include <opal/runtime/opal_progress.h>

#define COMPLETIONS_PER_POLL 64
/* A wait polls weft this often for each poll of the rest of Open MPI. */
#define POLLS_PER_OPAL_PROGRESS 16

/* A proc's slot for the PML holds this once its failure has been printed. */
#define PROC_REPORTED ((void *)1)

/**
 * struct modex_entry - what a rank publishes
 * @addr: its endpoint's
 * @pid: for "weft stat"
 * @host: likewise; the entry ends with this string
 */
struct modex_entry {
	struct weft_addr addr;
	pid_t pid;
	char host[WEFT_DESCRIBE_NAME_MAX];
};

struct weft_ep *weft_ompi_ep;
bool weft_ompi_has_accelerator;
unsigned int weft_ompi_yield_after = WEFT_YIELD_ALONE;

/* The endpoint, also between two sessions. */
static struct weft_ep *kept_ep;
static const mca_base_component_t *modex_component;
/* Empty polls in a row.  Threads may lose each other's counts, harmlessly. */
static unsigned int idle_polls;

bool weft_ompi_class_fits(opal_class_t *cls, size_t size)
{
	if (cls->cls_sizeof == size)
		return true;
	opal_output(
		0,
		"weft: declining, since %s has %zu bytes in this Open MPI, and %zu in the headers of %d.%d.%d. Rebuild weft for this Open MPI, or run `weft env --provider`.",
		cls->cls_name, cls->cls_sizeof, size, OMPI_MAJOR_VERSION,
		OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
	return false;
}

/* The cap has the provider's variable, so that one setting serves both. */
static int endpoint_open(uint32_t flags)
{
	const char *cap = getenv("FI_WEFT_UNEXPECTED_MAX") ?: "";
	char *end;
	struct weft_attr attr = { .flags = flags,
				  .unexpected_max = strtoul(cap, &end, 10) };
	int err = *end ? -EINVAL : weft_open(&kept_ep, &attr);

	if (err == -EINVAL)
		opal_output(
			0,
			"weft: FI_WEFT_UNEXPECTED_MAX is \"%s\", not a number of bytes from %lu to %lu",
			cap, WEFT_UNEXPECTED_CAP_MIN, WEFT_UNEXPECTED_CAP_MAX);
	else if (err)
		opal_output(0, "weft: cannot open an endpoint: %s",
			    weft_strerror(err));
	return err;
}

static int endpoint_publish(void)
{
	struct modex_entry entry = { *weft_address(weft_ompi_ep),
				     .pid = getpid() };
	int err;

	gethostname(entry.host, sizeof(entry.host) - 1);
	OPAL_MODEX_SEND(err, WEFT_OMPI_MODEX_SCOPE, modex_component, &entry,
			offsetof(struct modex_entry, host) +
				strlen(entry.host) + 1);
	return err;
}

/* Open the endpoint, and publish its address under @component's name. */
int weft_ompi_open(const mca_base_component_t *component, bool threaded)
{
	int err;

	if (!kept_ep && endpoint_open(threaded ? WEFT_THREAD_SAFE : 0))
		return OMPI_ERR_NOT_AVAILABLE;
	weft_ompi_ep = kept_ep;
	modex_component = component;
	weft_ompi_has_accelerator = weft_ompi_accelerator_is_on();
	weft_describe_rank(weft_ompi_ep, getenv("PMIX_NAMESPACE") ?: "MPI",
			   OPAL_PROC_MY_NAME.vpid, ompi_proc_world_size());
	err = endpoint_publish();
	if (err)
		weft_ompi_close();
	return err;
}

/*
 * A program without MPI_Init() may start another session after its last, and
 * its peers would then still be given this address.  So it keeps the endpoint.
 */
void weft_ompi_close(void)
{
	opal_progress_unregister(weft_ompi_progress);
	weft_ompi_ep = NULL;
	if (ompi_mpi_state == OMPI_MPI_STATE_NOT_INITIALIZED)
		return;
	weft_close(kept_ep);
	kept_ep = NULL;
}

/* A note may outlast a session, and the endpoint may too. */
void weft_ompi_note_remove(struct weft_note *note)
{
	if (kept_ep)
		weft_note_remove(kept_ep, note);
}

static void report_peer(ompi_communicator_t *comm, int rank, const char *why)
{
	ompi_proc_t *proc;
	char *host;

	/* Peers leave MPI_Finalize() in any order, and @comm may be gone. */
	if (ompi_mpi_state == OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT)
		return;
	proc = ompi_comm_peer_lookup(comm, rank);
	if (__atomic_exchange_n(
		    &proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML],
		    PROC_REPORTED, __ATOMIC_RELAXED))
		return;
	host = weft_ompi_hostname(proc);
	opal_output(0, "weft: rank %u cannot reach rank %u on host %s%s: %s",
		    OPAL_PROC_MY_NAME.vpid, proc->super.proc_name.vpid,
		    host ?: "unknown",
		    proc->super.proc_name.jobid == OPAL_PROC_MY_NAME.jobid ?
			    "" :
			    ", of another job",
		    why);
	free(host);
}

/*
 * Turn one of weft's errors into MPI's error class.  That loses its cause, so
 * print the cause too.  @rank may be MPI_ANY_SOURCE.
 */
int weft_ompi_error(ompi_communicator_t *comm, int rank, int status)
{
	switch (status) {
	case 0:
		return MPI_SUCCESS;
	case -EMSGSIZE:
		return MPI_ERR_TRUNCATE;
	case -EFAULT:
		return MPI_ERR_BUFFER;
	case -ENOMEM:
		return MPI_ERR_NO_MEM;
	case -ECONNRESET:
	case -ECONNREFUSED:
	case -EHOSTUNREACH:
	case -ETIMEDOUT:
	case -ENOKEY:
	case -EKEYREJECTED:
	case -EPROTO:
		if (rank < 0)
			break;
		report_peer(comm, rank, weft_strerror(status));
		/*
		 * No other node can be reached, so the job cannot run.  Open
		 * MPI ignores errors while it makes a communicator, and would
		 * go on until the peers have timed out.
		 */
		if (status == -ENOKEY)
			ompi_mpi_abort(comm, WEFT_OMPI_ERR_PEER);
		return WEFT_OMPI_ERR_PEER;
	}
	opal_output(0, "weft: rank %u: %s", OPAL_PROC_MY_NAME.vpid,
		    weft_strerror(status));
	return MPI_ERR_OTHER;
}

/* Threads may race here, since weft gives an address the same number again. */
int weft_ompi_add_peer(ompi_communicator_t *comm, int rank)
{
	ompi_proc_t *proc = ompi_comm_peer_lookup(comm, rank);
	struct modex_entry *entry = NULL;
	weft_peer_t peer;
	size_t size = 0;
	int err;

	OPAL_MODEX_RECV(err, modex_component, &proc->super.proc_name,
			(void **)&entry, &size);
	if (err || size <= offsetof(struct modex_entry, host) ||
	    ((char *)entry)[size - 1]) {
		free(entry);
		report_peer(comm, rank, "it has published no weft address");
		return OMPI_ERR_UNREACH;
	}
	err = weft_peer_add(weft_ompi_ep, &entry->addr, &peer);
	if (!err)
		weft_describe_peer(weft_ompi_ep, peer,
				   proc->super.proc_name.vpid, entry->host,
				   entry->pid);
	free(entry);
	if (err)
		return weft_ompi_error(comm, rank, err);
	__atomic_store_n(&weft_ompi_comm(comm)->peers[rank], peer + 1,
			 __ATOMIC_RELAXED);
	return OMPI_SUCCESS;
}

static noinline int progress_idle(int err)
{
	/* No operation will ever end, so every wait would hang. */
	if (err)
		ompi_rte_abort(1, "weft: %s", weft_strerror(err));
	idle_polls = 0;
	weft_ompi_describe_finalize();
	weft_ompi_yield_after = weft_yield(weft_ompi_ep);
	return 0;
}

int weft_ompi_progress(void)
{
	struct weft_completion done[COMPLETIONS_PER_POLL];
	int count = weft_poll(weft_ompi_ep, done, COMPLETIONS_PER_POLL);

	if (count <= 0)
		return count || ++idle_polls >= weft_ompi_yield_after ?
			       progress_idle(count) :
			       0;
	idle_polls = 0;
	for (int i = 0; i < count; i++) {
		struct weft_ompi_op *op = done[i].context;

		if (likely(!(done[i].flags & WEFT_WRITTEN)))
			op->done(op, &done[i]);
	}
	return count;
}

/* One turn of a blocking call's loop.  @polls starts at 0. */
void weft_ompi_wait_step(unsigned int *polls)
{
	if (++*polls % POLLS_PER_OPAL_PROGRESS)
		weft_ompi_progress();
	else
		opal_progress();
}

/* Make progress until some done() sets @flag, with release order. */
void weft_ompi_wait(const bool *flag)
{
	unsigned int polls = 0;

	while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
		weft_ompi_wait_step(&polls);
}
