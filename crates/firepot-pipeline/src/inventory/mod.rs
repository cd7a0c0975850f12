//! What an application or an image holds, by tier.
