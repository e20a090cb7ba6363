/** Drains a subscription that is an async iterator: the ids of its orders, and the error that ended it. */
export function following(subscription) {
  const followed = { orders: [], stop: () => subscription.cancel() };
  const drain = async () => {
    for await (const event of subscription) followed.orders.push(event.data.orderId);
  };
  drain().catch((error) => (followed.error = error));
  return followed;
}
