module.exports = { testRunner: "lockyard/jest", roots: ["jest"] };
