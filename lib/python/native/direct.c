// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * weft._direct: the commonest blocking calls, on Python's own C API.  Through
 * cffi, converting their arguments takes several times as long as a short
 * message does.
 *
 * These take only buffers and numbers that need no further check.  For any
 * other they do nothing and return NotImplemented, and the caller goes through
 * cffi, which also words every error.
 */
#include <patchlevel.h>

/* Buffers joined the stable ABI in Python 3.11. */
#if PY_VERSION_HEX >= 0x030b0000
#define Py_LIMITED_API 0x030b0000
#endif
#include <Python.h>
#include <string.h>

#include "post.h"

/**
 * struct call - an operation, and the buffers that it holds
 * @op: the operation
 * @queue: of its endpoint
 * @data: what it reads, or both reads and writes
 * @out: what it writes
 */
struct call {
	struct pyweft_op op;
	struct pyweft_queue *queue;
	Py_buffer data;
	Py_buffer out;
};

/* Each function's first two arguments: a Queue, and its function of an op. */
enum {
	ARG_QUEUE,
	ARG_RESULT,
	ARG_OWN
};

static PyObject *address_name;

static bool get_number(PyObject *object, uint64_t max, uint64_t *number)
{
	*number = PyLong_AsUnsignedLongLong(object);
	return (*number != UINT64_MAX || !PyErr_Occurred()) && *number <= max;
}

/* A format with an "O" may hold pointers to Python objects. */
static bool get_buffer(PyObject *object, Py_buffer *view, bool writable)
{
	int flags = PyBUF_ND | PyBUF_FORMAT | (writable ? PyBUF_WRITABLE : 0);

	return PyObject_CheckBuffer(object) &&
	       !PyObject_GetBuffer(object, view, flags) && view->format &&
	       !strchr(view->format, 'O');
}

static void call_free(struct call *call)
{
	PyBuffer_Release(&call->data);
	PyBuffer_Release(&call->out);
	PyMem_Free(call);
}

static void call_free_capsule(PyObject *capsule)
{
	call_free(PyCapsule_GetPointer(capsule, NULL));
}

static struct call *call_create(PyObject *const *args, Py_ssize_t count,
				Py_ssize_t own)
{
	struct call *call;
	PyObject *address;

	if (count != ARG_OWN + own) {
		PyErr_BadArgument();
		return NULL;
	}
	address = PyObject_GetAttr(args[ARG_QUEUE], address_name);
	if (!address)
		return NULL;
	call = PyMem_Calloc(1, sizeof(*call));
	if (call)
		call->queue = PyLong_AsVoidPtr(address);
	else
		PyErr_NoMemory();
	Py_DECREF(address);
	return call;
}

static PyObject *call_decline(struct call *call)
{
	PyErr_Clear();
	call_free(call);
	Py_RETURN_NOTIMPLEMENTED;
}

/* As Queue.call() does, leave nothing behind that takes a later message. */
static void call_abandon(PyObject *queue, PyObject *op)
{
	PyObject *type, *value, *traceback;

	PyErr_Fetch(&type, &value, &traceback);
	Py_XDECREF(PyObject_CallMethod(queue, "abandon", "O", op));
	PyErr_Restore(type, value, traceback);
}

/*
 * Have the Queue finish an operation that has failed or not yet ended.  No
 * Python code, and so no signal handler, runs before the Queue holds it.  If
 * memory runs out first, the buffers stay held, since weft may still use them.
 */
static PyObject *call_hand_over(struct call *call, PyObject *const *args)
{
	PyObject *queue = args[ARG_QUEUE], *result = NULL;
	PyObject *op, *pending = NULL, *keep = NULL;

	op = PyObject_CallMethod(queue, "op_at", "N", PyLong_FromVoidPtr(call));
	if (op)
		pending = PyObject_GetAttrString(queue, "pending");
	if (pending)
		keep = PyCapsule_New(call, NULL, NULL);
	if (keep && !PyObject_SetItem(pending, op, keep)) {
		PyCapsule_SetDestructor(keep, call_free_capsule);
		result = PyObject_CallMethod(queue, "finish", "O", op);
		if (result) {
			Py_DECREF(result);
			result = PyObject_CallFunctionObjArgs(args[ARG_RESULT],
							      op, NULL);
		} else {
			call_abandon(queue, op);
		}
	}
	Py_XDECREF(keep);
	Py_XDECREF(pending);
	Py_XDECREF(op);
	return result;
}

/* End a call that has no result.  @posted is as from pyweft_posted(). */
static PyObject *call_end(struct call *call, PyObject *const *args, int posted)
{
	if (posted || call->op.done.status)
		return call_hand_over(call, args);
	call_free(call);
	Py_RETURN_NONE;
}

/* Get a peer, a buffer and a tag from the first three of @args. */
static bool get_message(PyObject *const *args, uint64_t *peer, Py_buffer *view,
			bool writable, uint64_t *tag)
{
	return get_number(args[0], WEFT_ANY_PEER, peer) &&
	       get_buffer(args[1], view, writable) &&
	       get_number(args[2], UINT64_MAX, tag);
}

/* send(queue, result, peer, data, tag, flags) */
static PyObject *direct_send(PyObject *module, PyObject *const *args,
			     Py_ssize_t count)
{
	struct call *call = call_create(args, count, 4);
	PyObject *const *own = args + ARG_OWN;
	uint64_t peer, tag, flags;
	PyThreadState *thread;
	int posted = 0;

	if (!call)
		return NULL;
	if (!get_message(own, &peer, &call->data, false, &tag) ||
	    !get_number(own[3], UINT32_MAX, &flags))
		return call_decline(call);

	thread = PyEval_SaveThread();
	if (flags & WEFT_DELIVERY || call->data.len > WEFT_INJECT_MAX ||
	    pyweft_try_send(call->queue, peer, call->data.buf, call->data.len,
			    tag))
		posted = pyweft_send(call->queue, &call->op, PYWEFT_SLICE_MS,
				     peer, call->data.buf, call->data.len, tag,
				     flags);
	PyEval_RestoreThread(thread);
	return call_end(call, args, posted);
}

/* recv(queue, result, peer, out, tag, ignore) returns a Message's fields. */
static PyObject *direct_recv(PyObject *module, PyObject *const *args,
			     Py_ssize_t count)
{
	struct call *call = call_create(args, count, 4);
	PyObject *const *own = args + ARG_OWN;
	uint64_t peer, tag, ignore;
	PyThreadState *thread;
	PyObject *fields;
	int posted;

	if (!call)
		return NULL;
	if (!get_message(own, &peer, &call->out, true, &tag) ||
	    !get_number(own[3], UINT64_MAX, &ignore))
		return call_decline(call);

	thread = PyEval_SaveThread();
	posted = pyweft_recv(call->queue, &call->op, PYWEFT_SLICE_MS, peer,
			     call->out.buf, call->out.len, tag, ignore);
	PyEval_RestoreThread(thread);
	if (posted || call->op.done.status)
		return call_hand_over(call, args);

	fields = Py_BuildValue("Ikk", call->op.done.peer, call->op.done.tag,
			       call->op.done.len);
	call_free(call);
	return fields;
}

/* Get @data and @out, which must be alike; or only @data, to work in place. */
static bool get_operands(struct call *call, PyObject *data, PyObject *out)
{
	return get_buffer(data, &call->data, out == Py_None) &&
	       (out == Py_None ||
		(get_buffer(out, &call->out, true) &&
		 call->out.len == call->data.len &&
		 !strcmp(call->out.format, call->data.format)));
}

/* collective(queue, result, group, kind, type, op, root, data, out) */
static PyObject *direct_collective(PyObject *module, PyObject *const *args,
				   Py_ssize_t count)
{
	struct call *call = call_create(args, count, 7);
	PyObject *const *own = args + ARG_OWN;
	uint64_t kind, type, reduce, root;
	struct weft_group **group;
	PyThreadState *thread;
	int posted;

	if (!call)
		return NULL;
	group = PyLong_AsVoidPtr(own[0]);
	if (!group || !get_number(own[1], UINT32_MAX, &kind) ||
	    !get_number(own[2], UINT32_MAX, &type) ||
	    !get_number(own[3], UINT32_MAX, &reduce) ||
	    !get_number(own[4], UINT32_MAX, &root) ||
	    !get_operands(call, own[5], own[6]))
		return call_decline(call);

	thread = PyEval_SaveThread();
	posted = pyweft_uniform(call->queue, &call->op, PYWEFT_SLICE_MS, group,
				kind, type, reduce, root, call->data.buf,
				call->out.obj ? call->out.buf : call->data.buf,
				call->data.len);
	PyEval_RestoreThread(thread);
	return call_end(call, args, posted);
}

static PyMethodDef direct_functions[] = {
	{ "send", (void *)direct_send, METH_FASTCALL, NULL },
	{ "recv", (void *)direct_recv, METH_FASTCALL, NULL },
	{ "collective", (void *)direct_collective, METH_FASTCALL, NULL },
	{}
};

static struct PyModuleDef direct_module = {
	PyModuleDef_HEAD_INIT,
	.m_name = "weft._direct",
	.m_size = -1,
	.m_methods = direct_functions,
};

PyMODINIT_FUNC PyInit__direct(void)
{
	address_name = PyUnicode_InternFromString("address");
	return address_name ? PyModule_Create(&direct_module) : NULL;
}
