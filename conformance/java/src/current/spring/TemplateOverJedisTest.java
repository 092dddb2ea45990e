package spring;

import harness.Server;

class TemplateOverJedisTest implements TemplateContract {
    @Override
    public Connections open(Server server) {
        return Connections.overJedis(server);
    }
}
