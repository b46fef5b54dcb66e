#include "source/skew.h"

#include <math.h>

#include "base/number.h"

#define NORMAL_TERMS 12

/*
 * Zipf by rejection-inversion (Hörmann and Derflinger, 1996): draw from the area
 * under x^-theta, round to a rank, and keep it unless the draw fell in the sliver
 * by which that rank's area exceeds rank^-theta. Exact, and without fio's table.
 */
static double zipf_area(double theta, double x)
{
	return theta == 1 ? log(x) : expm1((1 - theta) * log(x)) / (1 - theta);
}

static double zipf_area_inverse(double theta, double area)
{
	return exp(theta == 1 ? area : log1p(fmax((1 - theta) * area, -1)) / (1 - theta));
}

static double zipf_rank(const struct skew *skew, struct rng *rng)
{
	double theta = skew->dist.parameter;

	for (;;) {
		double area = skew->low + rng_fraction(rng) * (skew->high - skew->low);
		double x = zipf_area_inverse(theta, area);
		double rank = fmin(fmax(round(x), 1), (double)skew->slots);

		/* The sliver lies below the rank itself, and far out is lost in rounding. */
		if (x >= rank || rank > 0x1p20 ||
		    area >= zipf_area(theta, rank + 0.5) - pow(rank, -theta))
			return rank - 1;
	}
}

/* fio's bell: the mean of twelve uniform draws, blurred over `dev` percent, at most half. */
static double normal_fraction(const struct skew *skew, struct rng *rng)
{
	double sum = 0;

	for (unsigned i = 0; i < NORMAL_TERMS; i++)
		sum += rng_fraction(rng);
	return sum / NORMAL_TERMS +
	       (rng_fraction(rng) - 0.5) * fmin(skew->dist.parameter / 100, 0.5);
}

void skew_init(struct skew *skew, struct dist dist, uint64_t slots)
{
	*skew = (struct skew){.dist = dist, .slots = slots, .stride = scatter_stride(slots)};
	if (dist.kind == DIST_PARETO)
		skew->exponent = log(dist.parameter) / log1p(-dist.parameter);
	if (dist.kind == DIST_ZIPF) {
		skew->low = zipf_area(dist.parameter, 1.5) - 1;
		skew->high = zipf_area(dist.parameter, (double)slots + 0.5);
	}
}

uint64_t skew_next(const struct skew *skew, struct rng *rng)
{
	double rank;

	if (skew->dist.kind == DIST_ZIPF)
		rank = zipf_rank(skew, rng);
	else if (skew->dist.kind == DIST_PARETO)
		rank = (double)skew->slots * pow(rng_fraction(rng), skew->exponent);
	else
		rank = (double)skew->slots * fmax(normal_fraction(skew, rng), 0);
	return (uint64_t)(((__uint128_t)((uint64_t)rank + 1) * skew->stride + skew->turn) %
			  skew->slots);
}
