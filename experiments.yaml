# The published experiments. Each has its records in results/reference/NAME, and `paper` at the top.
#
#   ./run --config experiment=NAME   runs one; other keys override its own
#   ./run reproduce                  trains them all again, and compares the records
#   ./run reference                  rebuilds their tables and plots from the committed records
#
# question   what the experiment answers
# target     the target that it runs
# shows      what its folder holds beside the records: everything, claims, comparison, study or nothing
# keys       the keys of all its runs
# sets       one or more sets of further keys. Where two sets have a cell, the first one's holds.
#            `note` and `made_on_gpu` describe a set's committed records, and are not keys.

paper:
  question: Do the paper's numbers come out again, at the settings of its published runs?
  target: all
  shows: everything
  keys: {preset: paper, datasets: all}
  sets:
    - {models: linear, methods: "batch,erm,l2", replicas: 8}
    - {models: linear, methods: "online,ogd", replicas: 32, note: &added
        Replicas beyond those of replicas.csv were added after a cell was seen to differ.}
    - {models: nn, methods: "batch,erm,l2", alphas: 0.2, replicas: 4, note: *added,
        datasets: "segmentation,tictactoe,yeast"}
    - {models: nn, methods: ogd, replicas: 4, datasets: "fashionmnist,mnist", note: *added}
    - {models: nn, methods: online, replicas: 4, note: *added,
        datasets: "letter,mushrooms,phishing,satimage,segmentation,yeast"}
    - {models: nn, methods: "batch,online,ogd,ogd10", replicas: 3, note: *added,
        datasets: "segmentation,tictactoe,yeast"}
    # The network's other lines of replicas.csv, which were chosen without looking at any result.
    - {models: nn, methods: batch, alphas: 0, replicas: 3, datasets: "fashionmnist,letter,mnist,\
        mushrooms,pendigits,phishing,satimage,sensorless"}
    - {models: nn, methods: erm, replicas: 3,
        datasets: "adult,fashionmnist,mushrooms,nursery,pendigits,phishing,satimage,sensorless"}
    - {models: nn, methods: l2, replicas: 3, datasets: "adult,fashionmnist,letter,mnist,mushrooms,\
        pendigits,phishing,satimage,sensorless"}
    - {models: nn, methods: online, replicas: 3, datasets: "adult,nursery,pendigits"}
    - {models: nn, methods: ogd, replicas: 3, datasets: "adult,letter,mushrooms,nursery,pendigits,\
        satimage,sensorless"}
    - {models: nn, methods: "batch,erm,l2,online,ogd,ogd10"}

text:
  question: What does Table 1 become if the runs do what the paper's text describes?
  target: all
  shows: claims
  keys: {preset: table1, protocol: text, datasets: all, models: "linear,nn"}
  sets:
    - {methods: "batch,erm,online,ogd"}

torch:
  question: Does a second program lie as far from our replicas as the paper's run does?
  target: all
  shows: nothing
  keys: {preset: linear, backend: torch, datasets: all, models: linear, replicas: 2}
  sets:
    - {methods: "online,erm"}

corrected:
  question: With the data's faults corrected and no tuning, which claims hold for the linear model?
  target: all
  shows: claims
  keys: {preset: table1, protocol: corrected, datasets: all, models: linear, seeds: 5}
  sets:
    - {methods: "batch,erm,online,ogd,ogd10,prior_mean", alphas: "0,0.2"}

sweep:
  question: On unscaled columns, and with equal tuning, do the linear methods beat their rivals?
  target: compare
  shows: comparison
  keys: {preset: table1, protocol: corrected, datasets: all, models: linear, seeds: 10,
    output_scale: "true,false"}
  sets:
    - {methods: erm, cocob_alpha: "100,1000,10000,100000"}
    - {methods: "batch,logistic", cocob_alpha: "100,100000"}
    - {methods: "online,ogd10", cocob_alpha: "1000,100000", eta: "1,100"}

sweep-standardised:
  question: On standardised columns, and with equal tuning, do the linear methods beat their rivals?
  target: compare
  shows: comparison
  keys: {preset: table1, protocol: corrected, datasets: all, models: linear, seeds: 10,
    output_scale: "true,false", standardise: true}
  sets:
    - {methods: erm, cocob_alpha: "100,1000,10000,100000"}
    - {methods: "batch,l2,logistic", cocob_alpha: "100,100000"}
    - {methods: "online,ogd,ogd10", cocob_alpha: "1000,100000", eta: "1,100"}

network:
  question: On unscaled columns, does Algorithm 1 beat its rivals on a network that trains?
  target: compare
  shows: comparison
  keys: {preset: table1, protocol: corrected, datasets: all, models: nn, seeds: 3,
    output_scale: false, cocob_alpha: 100}
  sets:
    - methods: "batch,erm,l2,prior_mean,boosting"
      made_on_gpu: "adult,fashionmnist,letter,mnist,sensorless"

network-standardised:
  question: On standardised columns, does Algorithm 1 beat its rivals on the network?
  target: compare
  shows: comparison
  keys: &standardised {preset: table1, protocol: corrected, models: nn, seeds: 5,
    output_scale: false, cocob_alpha: 100, standardise: true}
  sets:
    - {methods: "batch,erm,l2,boosting", datasets: &tabular "adult,letter,mushrooms,nursery,\
        pendigits,phishing,satimage,segmentation,sensorless,tictactoe,yeast"}
    - {methods: "batch,erm,l2,boosting", datasets: &images "fashionmnist,mnist", seeds: 3,
        made_on_gpu: *images, note:
        Standardising does not apply to the images. Their records are those of the experiment network.}

network-priors:
  question: On standardised columns, do several priors beat one on the network?
  target: all
  shows: nothing
  keys: *standardised
  sets:
    - {methods: batch, alphas: "0,0.2", datasets: *tabular, note:
        The records at α = 0.2 are those of the experiment network-standardised.}
    - {methods: batch, alphas: "0,0.2", datasets: *images, seeds: 3, made_on_gpu: *images, note:
        "On the images, the runs at α = 0 were made on a CPU."}

network-online:
  question: On unscaled columns, does Algorithm 2 beat OGD at ten steps a row, on the network?
  target: compare
  shows: comparison
  keys: {preset: table1, protocol: corrected, datasets: all, models: nn, seeds: 3,
    output_scale: false, cocob_alpha: 1000}
  sets:
    - {methods: "online,ogd10", eta: 100}

network-online-standardised:
  question: On standardised columns, does Algorithm 2 beat OGD on the network?
  target: compare
  shows: comparison
  keys: &streams {preset: table1, protocol: corrected, datasets: all, models: nn, seeds: 5,
    output_scale: false, cocob_alpha: 1000, standardise: true}
  sets:
    - {methods: "online,ogd,ogd10", eta: "1,100"}

network-online-eta:
  question: With four values of η to choose among, does Algorithm 2 beat OGD on the network?
  target: compare
  shows: comparison
  keys: *streams
  sets:
    - {methods: "online,ogd,ogd10", eta: "1,10,100,1000", note:
        "The records at η = 1 and 100 are those of the experiment network-online-standardised.
        The others were added after Algorithm 2 was seen to choose the larger of those two."}

kl:
  question: Does Algorithm 1 beat the classical objective of Equation 3, with four runs each to choose among?
  target: compare
  shows: comparison
  keys: {preset: table1, protocol: corrected, datasets: all, models: linear, seeds: 5,
    output_scale: false, cocob_alpha: 100, standardise: true, baseline: kl}
  sets:
    - {methods: "batch,erm", alphas: "0.2,0.4"}
    - {methods: kl, epsilons: 1e-5, kl_scale: "0.01,0.1,1,10", note:
        "The grid of kl was chosen on seeds 100 and 101, where ε = 1/m held it near its prior."}

kl-corollary:
  question: On the first split of the experiment kl, what does Corollary 7 give for Algorithm 1?
  target: certify
  shows: study
  keys: {preset: table1, protocol: corrected, datasets: all, models: linear,
    output_scale: false, cocob_alpha: 100, standardise: true, certify_features: plain}
  sets:
    - {methods: batch, alphas: "0.2,0.4"}

certificates:
  question: What do the paper's bounds give, on its own models and on models trained for them?
  target: certify
  shows: study
  keys: {preset: table1, models: linear}
  sets:
    - {datasets: all, methods: "batch,erm,online,ogd", seeds: 5}
    - {methods: erm, seeds: 3, certify_features: learned,
        datasets: "mnist,fashionmnist,letter,sensorless,pendigits"}
    - {methods: erm, seeds: 3, certify_features: "auto,learned",
        datasets: "adult,mushrooms,nursery,phishing,satimage,segmentation,tictactoe,yeast"}

theory:
  question: How often do Theorems 1 to 4 miss, and how tight are they, where the true risk is known?
  target: theory
  shows: study

power:
  question: Do the learners of Loustau, Chee and Gay save work, and at what loss of accuracy?
  target: power
  shows: study
  sets:
    - {datasets: fashionmnist}
    - {datasets: cifar10, power_experiments: pruning, note:
        The committed records are of a copy of CIFAR-10 that had been saved as JPEG.}
