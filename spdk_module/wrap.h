/*
 * SPDK has no hooks where we need them, so the linker gives them: with --wrap=NAME, calls from
 * SPDK's other object files go to __wrap_NAME, and __real_NAME is SPDK's own. mk/target.mk takes
 * the names from this file, and test/module/test_ground.py checks that SPDK still makes the calls.
 */
#pragma once

#include <sys/epoll.h>

#include <spdk/bdev_module.h>
#include <spdk/config.h>
#include <spdk/env.h>
#include <spdk/init.h>
#include <spdk/nvmf_transport.h>
#include <spdk/scheduler.h>

#define TUNE_WRAP(name) __typeof__(name) __real_##name, __wrap_##name

TUNE_WRAP(spdk_nvmf_transport_create);	     /* stored options join those of its creator */
TUNE_WRAP(spdk_nvmf_transport_create_async); /* the same */
TUNE_WRAP(spdk_nvmf_tgt_add_transport);	     /* lets the capsule size be lowered later */
TUNE_WRAP(spdk_nvmf_tgt_new_qpair);	     /* holds new connections during a change */
TUNE_WRAP(spdk_nvmf_poll_group_create);	     /* tells which thread has which poll group */
TUNE_WRAP(spdk_nvmf_poll_group_destroy);     /* the same */
TUNE_WRAP(spdk_subsystem_fini);		     /* ends a change before the transports go */
TUNE_WRAP(spdk_scheduler_register);	     /* puts us between the reactors and balance() */
TUNE_WRAP(spdk_scheduler_get_period);	     /* hides the period of a hurry */
TUNE_WRAP(spdk_thread_poll);	  /* tells whether a pass found work, and its next timer */
TUNE_WRAP(spdk_ring_dequeue);	  /* marks a pass's start, where a core naps, and its rings */
TUNE_WRAP(spdk_ring_enqueue);	  /* wakes the core that a message is for */
TUNE_WRAP(epoll_wait);		  /* tells which sockets a pass looked at */
TUNE_WRAP(spdk_bdev_io_complete); /* tells of I/O that no host asked for */

/* The moments in a request's life, for nvmf_tune_get_latency. */
TUNE_WRAP(spdk_nvmf_transport_register);  /* a transport's polls and completions */
TUNE_WRAP(spdk_nvmf_request_get_dif_ctx); /* a command has been read */
TUNE_WRAP(spdk_nvmf_request_get_buffers); /* it wants buffers */
TUNE_WRAP(spdk_nvmf_request_zcopy_start); /* it wants those of the bdev */
TUNE_WRAP(spdk_nvmf_request_exec);	  /* it has its data, and goes to the bdev */
TUNE_WRAP(spdk_nvmf_request_zcopy_end);	  /* the same for a zero-copy write */

#ifdef SPDK_CONFIG_RDMA
#include <rdma/rdma_cma.h>

TUNE_WRAP(rdma_listen); /* fits the buffers to the device before a host can write */
#endif
