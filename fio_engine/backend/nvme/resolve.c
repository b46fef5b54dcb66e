#include "backend/nvme/resolve.h"

#include <spdk/env.h>

bool is_nobody_there(int error)
{
	return error == -ECONNREFUSED || error == -ENETUNREACH || error == -EHOSTUNREACH ||
	       error == -EADDRNOTAVAIL || error == -EAFNOSUPPORT;
}

bool is_for_another(int error)
{
	return error == -ENOENT || error == -EACCES || error == -EPROTO || error == -ECONNRESET;
}

bool may_come_up(const struct address *address, int error)
{
	struct addrinfo hints = {.ai_flags = AI_NUMERICHOST}, *place;

	/* A name that could not be resolved is more likely to be mistyped. */
	if (!address->link.multipath || address->kind == ADDRESS_PCIE ||
	    getaddrinfo(address->host, NULL, &hints, &place))
		return false;
	freeaddrinfo(place);
	return is_nobody_there(error) || is_for_another(error) || error == -ETIMEDOUT;
}

static int resolve_drive(struct address *address, struct cause *cause)
{
	struct spdk_pci_addr place;

	if (spdk_pci_addr_parse(&place, address->host))
		return cause_set(cause, -EINVAL, "not a PCI address; write traddr=0000.04.00.0");
	spdk_pci_addr_fmt(address->host, sizeof(address->host), &place);
	return 0;
}

int resolve_and_try(resolved_fn *attempt, void *argument, struct address *address,
		    const struct deadline *deadline, struct cause *cause)
{
	if (address->kind == ADDRESS_PCIE)
		return resolve_drive(address, cause) ?: attempt(argument, address, deadline, cause);

	struct addrinfo hints = {.ai_family = address->family, .ai_socktype = SOCK_STREAM}, *places;
	int error = getaddrinfo(address->host, NULL, &hints, &places);

	if (error)
		return cause_set(cause, -EHOSTUNREACH,
				 "cannot resolve %s%s: %s; write the target as in " ADDRESS_EXAMPLE,
				 address->host, address->family ? " in that adrfam" : "",
				 gai_strerror(error));
	error = -EHOSTUNREACH;
	for (struct addrinfo *place = places; place && is_nobody_there(error);
	     place = place->ai_next) {
		getnameinfo(place->ai_addr, place->ai_addrlen, address->host, sizeof(address->host),
			    NULL, 0, NI_NUMERICHOST);
		address->family = place->ai_family;
		cause->text[0] = '\0';
		error = attempt(argument, address, deadline, cause);
	}
	freeaddrinfo(places);
	return error;
}
