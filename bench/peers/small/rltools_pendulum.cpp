// Trains RLtools' PPO on its Pendulum. Usage: PROGRAM OUT SEED
//
// The settings are those of its example in src/rl/environments/pendulum/ppo/cpu, as that is built
// for a benchmark: with no evaluations. Its Python package has the library, but not the example.

// Each group of these needs the one before it.
#include <rl_tools/operations/cpu_mux.h>

#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>

#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>

#include <rl_tools/rl/algorithms/ppo/loop/core/operations_generic.h>

#include <fstream>
#include <numeric>
#include <string>
#include <vector>

namespace rlt = rl_tools;
namespace ppo = rlt::rl::algorithms::ppo;
namespace pendulum = rlt::rl::environments::pendulum;

using Device = rlt::devices::DEVICE_FACTORY<>;
using Index = Device::index_t;
using Types = rlt::numeric_types::Policy<float>;
using Env = rlt::rl::environments::Pendulum<pendulum::Specification<float, Index>>;

constexpr Index envs = 4, unroll = 1024, batch_steps = envs * unroll, episode_steps = 200;

// The rest are the library's defaults, among them two networks of 2 x 64 ReLUs. The example also
// sets NORMALIZE_OBSERVATIONS, but in PPO_PARAMETERS, where the loop does not read it.
struct Settings : ppo::loop::core::DefaultParameters<Types, Index, Env> {
    static constexpr Index N_ENVIRONMENTS = envs;
    static constexpr Index ON_POLICY_RUNNER_STEPS_PER_ENV = unroll;
    static constexpr Index EPISODE_STEP_LIMIT = episode_steps;
    static constexpr Index BATCH_SIZE = 256;
    static constexpr Index STEP_LIMIT = 74; // The loop makes one update more than this.
    using OPTIMIZER_PARAMETERS = rlt::nn::optimizers::adam::DEFAULT_PARAMETERS_PYTORCH<Types>;

    struct PPO_PARAMETERS : ppo::DefaultParameters<Types, Index, BATCH_SIZE> {
        static constexpr Index N_EPOCHS = 2;
        static constexpr float GAMMA = 0.9;
        static constexpr float INITIAL_ACTION_STD = 2;
        static constexpr float ACTION_ENTROPY_COEFFICIENT = 0;
    };
};

using Loop = ppo::loop::core::Config<Types, Index, Device::SPEC::RANDOM::ENGINE<>, Env, Settings>;

int main(int argc, char** argv) {
    if (argc != 3) {
        std::cerr << "usage: " << argv[0] << " OUT SEED\n";
        return 2;
    }
    Device device;
    Loop::State<Loop> state;
    rlt::malloc(device, state);
    rlt::init(device, state, std::stoul(argv[2]));

    std::vector<double> rewards; // the sum of each batch
    for (bool finished = false; !finished;) {
        finished = rlt::step(device, state);
        rewards.push_back(rlt::sum(device, state.on_policy_runner_dataset.rewards));
    }

    // The line is that of progress.py. The last five batches are about 100 episodes.
    constexpr Index last = 5;
    constexpr double episodes = double(last * batch_steps) / episode_steps;
    std::ofstream metrics(std::string(argv[1]) + "/metrics.jsonl");
    metrics << "{\"steps\": " << rewards.size() * batch_steps << ", \"episodes\": " << Index(episodes)
            << ", \"return_mean\": " << std::accumulate(rewards.end() - last, rewards.end(), 0.0) / episodes
            << "}" << std::endl;
    return metrics ? 0 : 1;
}
