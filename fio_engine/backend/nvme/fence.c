#include "backend/nvme/fence.h"

#include <pthread.h>

struct post {
	const struct fence *fence;
	struct spdk_uuid identity;
	uint64_t offset, end, ticket;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static struct post *posts; /* by offset */
static atomic_uint post_count;
static uint64_t longest; /* of the posts */

uint64_t fence_ticket(void)
{
	static atomic_uint_fast64_t last;

	return ++last;
}

static unsigned first_from(uint64_t offset)
{
	unsigned low = 0, high = post_count;

	while (low < high) {
		unsigned middle = (low + high) / 2;

		if (posts[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool insert(struct fence *fence, const struct write_range *write_range)
{
	struct post *grown = reallocarray(posts, post_count + 1, sizeof(*posts));

	if (!grown)
		return false;
	posts = grown;

	unsigned at = first_from(write_range->offset);

	memmove(posts + at + 1, posts + at, (post_count - at) * sizeof(*posts));
	posts[at] = (struct post){fence, *write_range->identity, write_range->offset,
				  write_range->offset + write_range->length, write_range->ticket};
	if (!post_count++ || write_range->length > longest)
		longest = write_range->length;
	fence->is_used = true;
	return true;
}

bool fence_add(struct fence *fence, const struct write_range *write_range)
{
	pthread_rwlock_wrlock(&lock);

	bool is_done = fence->is_lifted || insert(fence, write_range);

	pthread_rwlock_unlock(&lock);
	return is_done;
}

static bool bars(const struct post *post, const struct write_range *write_range)
{
	return post->end > write_range->offset &&
	       (!post->ticket || post->ticket != write_range->ticket) &&
	       memcmp(&post->identity, write_range->identity, sizeof(post->identity)) == 0;
}

bool fence_bars(const struct write_range *write_range)
{
	bool is_barred = false;

	if (!post_count)
		return false;
	pthread_rwlock_rdlock(&lock);
	for (unsigned i =
		     first_from(write_range->offset > longest ? write_range->offset - longest : 0);
	     !is_barred && i < post_count &&
	     posts[i].offset < write_range->offset + write_range->length;
	     i++)
		is_barred = bars(&posts[i], write_range);
	pthread_rwlock_unlock(&lock);
	return is_barred;
}

const atomic_uint *fence_count(void)
{
	return &post_count;
}

void fence_lift(struct fence *fence)
{
	unsigned kept = 0;

	pthread_rwlock_wrlock(&lock);
	fence->is_lifted = true;
	for (unsigned i = 0; fence->is_used && i < post_count; i++)
		if (posts[i].fence != fence)
			posts[kept++] = posts[i];
	if (fence->is_used)
		post_count = kept;
	fence->is_used = false;
	pthread_rwlock_unlock(&lock);
}
