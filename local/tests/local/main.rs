mod fault_proxy;
mod postgres;
mod redis;
